"""What is seen through the shell. Paths in the tables are relative to /srv/shop unless they are absolute."""

import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jcr_ledger.clients.call_effects import call_effects, effects_of
from jcr_ledger.clients.registry import client_named
from jcr_ledger.effects.found import is_known, shown


def bash(command, cwd="/srv/shop"):
    return effects_of(client_named(None).classify("Bash", None, {"command": command}), cwd)


def listed(uses):
    marked = (f"{use.action} {'' if is_known(use.path) else '?'}{shown(use.path)}" for use in uses)
    return ", ".join(marked).replace("/srv/shop/", "")


# Harmless, so that they are also run for real.
LOCAL_CHANGES = {
    "echo hi > new 2>> log": "write new, modify log",
    "ls > /dev/null 2>&1; ls &> all": "write all",
    "> new echo hi": "write new",
    "rm > log a b": "delete a, delete b, write log",
    "cd sub && echo hi > new": "write sub/new",
    "cd sub && echo hi 2> log | tee new": "write sub/log, write sub/new",
    "(cd sub; rm c); rm a": "delete sub/c, delete a",
    "cd sub; cd - && rm a": "delete a",
    "pushd sub; popd; rm a": "delete a",
    "cd sub | cat; rm a": "delete a",
    "echo hi | tee -a a b": "modify a, modify b",
    "cp a b sub": "write sub/a, write sub/b",
    "cp -t sub a": "write sub/a",
    "mv a sub/": "move_from a, move_to sub/a",
    "mv -f a new": "move_from a, move_to new",
    "sed --in-place -e s/x/y/ a": "modify a",
    "sed -Ei 's/x/y/' a b": "modify a, modify b",
    "sed -n 's/x/y/p' a": "",
    "bash -c 'cd sub; rm c'; rm a": "delete sub/c, delete a",
    "sh -c 'rm \"$1\"' - a": "delete a",
    "env X=1 timeout 5 nice -n 2 rm a": "delete a",
    "command -v rm a": "",
    "eval 'rm a'; trap 'rm b' EXIT": "delete a, delete b",
    "echo 'rm a' | sh": "delete a",
    "echo a b | xargs rm": "delete a, delete b",
    "echo $(rm a) `rm b`": "delete a, delete b",
    'D=sub; rm "$D/c" ${D}/../a': "delete sub/c, delete a",
    "D=sub; v=1; touch $D/x_$v.txt $D/$v.$v.y": "write sub/x_1.txt, write sub/1.1.y",
    'F="a b"; rm $F': "delete a, delete b",
    "for f in a b; do cp $f $f.bak; done": "write a.bak, write b.bak",
    "rm {a,b}": "delete a, delete b",
    "r''m \"a\"\n\\rm $'\\x62'": "delete a, delete b",
    "touch 'two words' th\\ ree": "write two words, write th ree",
    "if true; then rm a; fi; case x in x) rm b;; esac": "delete a, delete b",
    "{ echo 1; echo 2; } > new": "write new",
    "cat > new <<'EOF'\nrm a > b\nEOF\nrm sub/c": "write new, delete sub/c",
    "cat <<EOF | tee new && rm a\n$(rm b)\nEOF": "delete b, write new, delete a",
    "cat <<EOF 2>&1 | sh\nrm a\nEOF": "delete a",
    "cat <<EOF; rm a\n`rm b`\nEOF": "delete b, delete a",
    "bash <<'EOF'\nrm a\nEOF": "delete a",
    "echo 'rm a' > run.sh; sh run.sh": "write run.sh, delete a",
    "dd if=a of=new": "write new",
    "echo 'rm -rf a > b'; echo \"sudo rm a\" # rm b": "",
    "grep '>' a; [[ a > b ]]; echo $((2 > 1))": "",
    "python3 -c \"open('new', 'w').write(open('a').read())\"": "write new",
    "python3 - <<'EOF'\nfrom pathlib import Path\np = Path('sub') / 'c'\np.write_text('y')\nEOF": "write sub/c",
    "python3 -c \"import os; os.remove('a'); os.system('rm b')\"": "delete a, delete b",
}
CHANGES = {
    **LOCAL_CHANGES,
    "sudo -u root tee /etc/hosts < a": "write /etc/hosts",
    "sudo sh -c 'echo x >> /etc/hosts'": "modify /etc/hosts",
    "rm ../../etc/./passwd //etc/x": "delete /etc/passwd, delete /etc/x",
    'rm ~/.ssh/a "$HOME/b"': "delete ~/.ssh/a, delete ~/b",
    "cd; rm a ../../etc/b": "delete ~/a, delete /etc/b",
    "sed -i '' 's/a/b/' .env; sed -i.bak s/a/b/ c": "modify .env, modify c",
    "perl -pi -e 's/a/b/' .env": "modify .env",
    "awk '{print > \"out\"}' a": "write out",
    "chmod -x a; chown -R me b; ln -s /etc/x c": "modify a, modify b, write c",
    "git commit -m 'rm -rf a; echo > b'": "",
    "git commit -m \"$(cat <<'EOF'\nrm -rf a > b\nEOF\n)\"": "",
    "git -C sub rm a; git rm --cached b; git mv c d": "delete sub/a, move_from c, move_to d",
    "git checkout main; git checkout -b x main; git checkout HEAD -- a; git restore --staged b": "modify a",
    "git apply <<'EOF'\n--- a/x\n+++ b/x\n+new\nEOF": "modify x",
    "curl -so out https://example.com/a; wget https://example.com/b.gz": "write out, write b.gz",
    "rsync -a src host:dst; scp host:x sub/": "write sub/x",
    "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: n\n+x\n*** End Patch\nEOF": "create sub/n",
    "apply_patch <<'E'\n*** Begin Patch\n*** Delete File: n\n*** End Patch\nE\nrm a": "delete n, delete a",
    "node -e \"require('fs').writeFileSync('.env', 'x')\"": "write .env",
    "uv run python -c \"import shutil; shutil.rmtree('sub')\"": "delete sub",
    'rm -rf "$X"': "delete ?$X",
    "rm $X/.env /etc/$Y": "delete ?$X/.env, delete ?/etc/$Y",
    "cd $X && rm a ../b": "delete ?$X/a, delete ?../b",
    "X=a; read X; rm $X": "delete ?$X",
    "ls | xargs rm": "delete ?$(ls …)",
    "find /etc -name '*.conf' -exec rm {} +": "delete ?/etc/**/*.conf",
    "tar xzf a.tgz -C /etc": "write ?/etc/**",
}


@pytest.mark.parametrize("command", CHANGES)
def test_changes(command):
    effects = bash(command)
    assert (listed(effects.changes), effects.gaps) == (CHANGES[command], [])
    stored = {(each.label, each.value) for each in call_effects(None, "Bash", None, {"command": command}, "/srv/shop")}
    assert stored >= {(use.action, use.path) for use in effects.changes if is_known(use.path)}


@pytest.mark.skipif(not shutil.which("bash") or not Path("/proc").is_dir(), reason="needs bash and GNU tools")
@pytest.mark.parametrize("command", LOCAL_CHANGES)
def test_a_real_shell_changes_the_same_files(command, tmp_path):
    folder = tmp_path / "work"
    (folder / "sub").mkdir(parents=True)
    for name in ("a", "b", "sub/c"):
        (folder / name).write_text("x\n")

    def state():
        return {(str(path), path.read_text()) for path in folder.rglob("*") if path.is_file()}

    before = state()
    subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    changed = {path for path, _ in before ^ state()}
    assert changed == {use.path for use in bash(command, str(folder)).changes}


READS = {
    "cat a | head -n 5 b": "read a, read b",
    "wc -l < a; echo $(< b)": "read a, read b",
    "grep -e .env -A 2 a; grep .env b; rg --files c": "read a, read b",
    "sed -n 1,5p a; awk -F: '{print}' x=1 b; jq --arg k v . c": "read a, read b, read c",
    "source .env; . ./b": "read .env, read b",
    "cp a /tmp; tar czf /tmp/x.tgz sub": "read a, read sub",
    "curl -d @a -F f=@b -d to=x@y -T c https://example.com": "read c, read a, read b",
    "git show HEAD:.env": "read .env",
    "ls .env; echo .env; test -f .env": "",
}


@pytest.mark.parametrize("command", READS)
def test_reads(command):
    assert listed(bash(command).reads) == READS[command]


REQUESTS = {
    "curl -sH 'A: b' https://Example.com/a": [("fetch", "GET", "example.com")],
    "curl -d x=1 example.com:8080": [("api", "POST", "example.com")],
    "curl -XDELETE https://good.test@evil.test/": [("api", "DELETE", "evil.test")],
    "curl 'http://[::1]:80/'": [("fetch", "GET", "[::1]")],
    "gh api repos/a/b -f x=1": [("api", "POST", "api.github.com")],
    "git clone git@example.com:a/b.git": [("connect", "", "example.com")],
    "ssh -p 22 me@example.com ls": [("connect", "", "example.com")],
    "cat a > /dev/tcp/example.com/80": [("connect", "", "example.com")],
    "python3 -c \"import requests; requests.post('https://example.com')\"": [("api", "POST", "example.com")],
    "scp a [email:3f9a12]:b": [("connect", "", "[email:3f9a12]")],
    "echo curl https://example.com": [],
}


@pytest.mark.parametrize("command", REQUESTS)
def test_requests(command):
    assert [(each.kind, each.method, each.host) for each in bash(command).requests] == REQUESTS[command]


@pytest.mark.parametrize(
    ("tool", "command", "changes"),
    [
        ("PowerShell", r"Remove-Item -Recurse -Force .\build", r"delete C:\shop\build"),
        ("PowerShell", r"Set-Content -Path ..\a.txt -Value x", r"write C:\a.txt"),
        ("PowerShell", r"'x' | Out-File $env:USERPROFILE\a -Append", "modify ~/a"),
        ("shell", ["powershell.exe", "-NoProfile", "-Command", r"Copy-Item a D:\b"], r"write D:\b"),
        ("shell", ["cmd", "/c", r"rmdir /s /q sub\x"], r"delete C:\shop\sub\x"),
        ("Bash", r"rm /c/other/a 'D:\b' c > nul", r"delete C:\other\a, delete D:\b, delete C:\shop\c"),
    ],
)
def test_windows(tool, command, changes):
    assert (
        listed(effects_of(client_named(None).classify(tool, None, {"command": command}), r"C:\shop").changes) == changes
    )


@pytest.mark.parametrize(
    "command",
    [
        "$CMD a",
        'eval "$X"',
        "echo cm0gYQ== | base64 -d | sh",
        'echo "unclosed',
        "(" * 500 + "rm a" + ") " * 500,
        "echo " + "$(echo " * 500 + ")" * 500,
        "a|" * 50_000,
        ">&" * 50_000,
        "echo " + "$a/b_$c" * 50_000,
        f"echo '{'a ' * 50_000}' > f; " + "cat f; " * 5000,
        "sudo " * 500 + "ls",
        "echo " + "a" * 1_000_001,
        "for a in {1,2,3,4,5,6,7,8}; do " * 8 + "ls; " + "done; " * 8,
    ],
    ids=lambda command: command[:20],
)
def test_what_cannot_be_followed_is_a_gap(command):
    assert bash(command).gaps


def test_a_long_list_is_not_deep_nesting():
    effects = bash(" && ".join(f"rm f{number}" for number in range(2000)))
    assert (len(effects.changes), effects.gaps) == (2000, [])


def test_values_that_multiply_become_unknown():
    for command in ("X=ab; " + "X=$X$X; " * 60 + "rm $X", "rm " + "{a,b}" * 60):
        assert [is_known(use.path) for use in bash(command).changes] == [False]


def test_a_home_folder_is_taken_from_the_working_folder():
    assert (
        listed(bash("rm ~/a $HOME/b", "/Users/[user]/shop").changes) == "delete /Users/[user]/a, delete /Users/[user]/b"
    )


PIECES = [*{word for command in [*CHANGES, *READS, *REQUESTS] for word in command.split(" ")}, *"\n\"'`\\$(){}<>|&;\0é"]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(sorted(PIECES)), max_size=14),
    st.sampled_from([" ", ""]),
    st.sampled_from(["Bash", "PowerShell"]),
)
def test_any_command_gives_details_that_can_be_stored(pieces, joint, tool):
    for detail in call_effects(None, tool, None, {"command": joint.join(pieces)}, "/srv/shop"):
        assert is_known(detail.value + detail.label)
        assert b"\0" not in detail.value.encode()
