"""A file from the calls alone: what it is built from, and when it is called exact."""

import json

import pytest
from recovering import PATH, TEXT, edit, gist, patched, read, wrote
from transcripts import Claude, Codex


def test_the_last_content_before_a_deletion_is_exact(recover):
    session = edit(wrote(), "sum", "max").run("pytest -q && ls && git status").run("rm -rf /srv/shop")
    found = recover(session)
    assert gist(found) == (TEXT.replace("sum", "max"), True)
    assert [each["how"] for each in found["built_from"]] == ["write", "edit"]
    assert found["lost_to"]["call_id"] == session.last_call


@pytest.mark.parametrize(
    "text", ["a\r\n\tb\r\n", "no final newline", "é\u2028\0\x1b[2J\n", "x" * 300_000, "", "[user]\n"], ids=range(6)
)
def test_bytes_are_kept(jcr, home, text):
    jcr("import", wrote(text).write(home))
    assert jcr("recover", PATH).stdout_bytes == text.encode()
    assert "Exact." in jcr("recover", PATH, "-o", home / "out").stderr
    assert (home / "out").read_bytes() == text.encode()


def test_a_file_is_overwritten_only_with_force(jcr, home):
    jcr("import", wrote().write(home))
    (home / "out").write_text("mine")
    assert "--force" in jcr("recover", PATH, "-o", home / "out", exits=2).stderr
    assert (home / "out").read_text() == "mine"
    jcr("recover", PATH, "-o", home / "out", "--force")
    assert (home / "out").read_text() == TEXT


def test_nothing_known_is_null_and_a_finding(recover):
    assert gist(recover(edit(Claude(), "a", "b"), exits=1)) == (None, False)
    assert gist(recover(wrote(name="other"), path="/srv/other.py", exits=1)) == (None, False)


def test_calls_that_failed_or_were_refused_change_nothing(recover):
    session = wrote().call("Write", file_path=PATH, content="no").refuse()
    session.call("Edit", file_path=PATH, old_string="sum", new_string="no").result("Not read yet", is_error=True)
    assert gist(recover(session)) == (TEXT, True)


def test_sessions_subagents_and_clients_add_up(recover):
    session = wrote("one\ntwo\nthree\n")
    child = edit(session.delegate("a1", "Go on"), "one", "1")
    later = patched(Codex(start=child._now), "*** Update File: cart.py\n@@\n 1\n-two\n+2")
    assert gist(recover(later, session, child)) == ("1\n2\nthree\n", True)


def test_a_time_or_a_call_chooses_the_version(recover, jcr):
    session = wrote("one\n")
    time = session.records[-1]["timestamp"]
    call = edit(session, "one", "two").last_call
    assert recover(edit(session, "two", "three"), options=("--at", time))["content"] == "one\n"
    assert jcr("recover", PATH, "--before", call).stdout == "one\n"
    assert jcr("recover", "cart.py", "--after", call).stdout == "two\n"
    assert [each["content"] for each in jcr.json("recover", PATH, "--list")] == ["one\n", "two\n", "three\n"]
    assert f"--after {call}" in jcr("recover", PATH, "--list").stdout
    jcr("recover", PATH, "--at", "2020-01-01", exits=1)


def test_what_a_write_replaced_comes_from_its_result(recover, jcr):
    session = Claude().call("Write", file_path=PATH, content="new\n")
    session.result(toolUseResult={"type": "update", "originalFile": "precious\n"})
    assert gist(recover(session, options=("--before", session.last_call))) == ("precious\n", True)
    assert [each["how"] for each in jcr.json("recover", PATH, "--list")] == ["original", "write"]
    assert "-precious\n+new\n" in jcr("why", session.last_call).stdout


def test_an_original_brings_in_what_a_person_changed(recover):
    session = edit(wrote("a\n").run("black ."), "a", "b", originalFile="a\nby hand\n".replace("hand", "me"))
    assert gist(recover(session)) == ("b\nby me\n", True)


def test_an_edit_that_does_not_apply_is_named(recover):
    session = edit(wrote(), "absent", "b")
    (doubt,) = recover(session)["doubts"]
    assert (doubt["kind"], doubt["call_id"]) == ("misfit", session.last_call)


def test_an_edit_at_another_line_shows_an_unseen_change(recover):
    hunk = {"oldStart": 5, "newStart": 5, "lines": ["-b", "+c"]}
    assert gist(recover(edit(wrote("a\nb\n"), "b", "c", structuredPatch=[hunk]))) == ("a\nc\n", False)


def test_deleting_a_line_takes_its_newline(recover):
    assert gist(recover(edit(wrote("a\nb\nc\n"), "b", ""))) == ("a\nc\n", True)


def test_crlf_outlives_tools_that_hide_it(recover):
    session = edit(read(wrote("a\r\nb\r\n"), "a\nb\n"), "a", "x\ny", originalFile="a\nb\n")
    assert gist(recover(session)) == ("x\r\ny\r\nb\r\n", True)


@pytest.mark.parametrize("path", ["C:\\shop\\cart.py", "/srv/shop/run.bat"])
def test_a_read_that_may_hide_crlf_is_not_exact(recover, path):
    assert [each["kind"] for each in recover(read(Claude(), "a\n", path=path), path=path)["doubts"]] == ["bytes"]


def test_a_long_read_comes_from_the_kept_line(recover):
    assert gist(recover(read(Claude(), TEXT * 200).run("rm cart.py"))) == (TEXT * 200, True)


def test_partial_reads_say_what_is_missing_until_they_add_up(recover):
    session = read(Claude(), "a\nb", total=5)
    found = recover(session)
    assert gist(found) == ("a\nb", False) and found["doubts"][0]["lines"] == [[3, 5]]
    assert gist(recover(read(session, "c\nd\n", first=3, total=5))) == ("a\nb\nc\nd\n", True)


@pytest.mark.parametrize(
    ("command", "output", "exact"),
    [
        ("cat cart.py", "a\nb\n", True),
        ("sed -n '1,200p' cart.py", "a\nb\n", True),
        ("sed -n '1,2p' cart.py", "a\nb\n", False),
    ],
)
def test_a_command_that_prints_the_file_is_a_read(recover, command, output, exact):
    session = Codex().call("exec_command", cmd=command)
    found = recover(session.result(f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}"))
    assert found["content"].startswith("a\nb") and found["exact"] == exact


def test_output_that_was_cut_is_no_read(recover):
    session = Codex().run("cat cart.py", "Total output lines: 900\n\na\n…900 tokens truncated…\nz\n")
    assert recover(session, exits=1)["content"] is None


def test_a_placeholder_is_not_exact_and_its_line_is_named(recover):
    found = recover(wrote('a\nkey = "AKIAQ3EGRJ7XK2M9PLWD"\nhome = "/home/ada/x"\n'))
    assert [(each["kind"], each["lines"]) for each in found["doubts"]] == [("placeholder", [[2, 3]])]


@pytest.mark.parametrize(
    "command",
    [
        "black .", "uv run ruff format", "python -m black cart.py", "ruff check --fix", "make fmt", "npm run format",
        "sed -i s/a/b/ cart.py", "sed -i s/a/b/ *.py", "find . -name '*.py' | xargs sed -i s/a/b/", "python fix.py",
        "./tools/rename.sh", "python - <<E\nfrom pathlib import Path\np = Path('cart.py')\np.write_text(f(p))\nE",
        "git pull", "cd docs && git rebase main", "git stash pop", "pre-commit run -a", "newfmt cart.py", "vim cart.py",
        "tidy --write .", "generate > cart.py", 'for f in *.py; do header > "$f"; done', "git apply fix.patch",
        'sed -i s/a/b/ "**/*.py"', 'tidy --write "*.{js,py}"', "newlint --fix", "hatch fmt", "python tools/rewrite.py",
        "python -m tools.rewrite", "scripts/format", "gh pr checkout 12", "hg revert --all", "npm run x -- --fix",
        "echo x >> $(cat name)", 'echo x > "$f"', "echo x >> `pick`", 'gen > "$dir/$name.py"', "echo x >> ./${n%.*}.py",
        "cd /tmp && echo x >> $(where)/cart.py", 'cd "$d" && echo x >> cart.py', "ls | xargs -I{} sh -c 'echo >> {}'",
        'ls | while read f; do tr a b < "$f" > "$f.new"; mv "$f.new" "$f"; done', 'cp /tmp/cart.py "$dest"',
        'cp -r /tmp/new "$dest"', 'cd /tmp; gen | tee "$d/cart.py"', "echo x >> *.py", "gcc main.c -o cart.py",
        "cc -ocart.py main.c", "npx gen --output=cart.py", "pyuic5 cart.ui -o ../shop/cart.py", 'gen -o "$out"',
        "gen --out-dir .", "mockgen -destination cart.py", "go build -o cart.py", "git diff --output=cart.py",
    ],
)  # fmt: skip
def test_a_command_that_may_have_changed_it_is_named(recover, command):
    session = wrote().run(command)
    found = recover(session)
    assert gist(found) == (TEXT, False) and found["doubts"][0]["call_id"] == session.last_call


@pytest.mark.parametrize(
    "command",
    [
        "black --check .", "gofmt -w .", "black other.py", "cd /srv/other && git pull", "git checkout -b work",
        "git commit -am done", "python cart.py", "python test_cart.py", "chmod +x cart.py", "touch cart.py",
        "git stash && pytest; git stash pop", "npx prettier --write .", "wc -l cart.py", "cp cart.py /tmp/x",
        "echo fix", "grep format", 'tidy --write "*.{js,ts}"', "scripts/format-check", "newlint --fix other.py",
        'echo x > "$f.log"', 'echo x > "$TMPDIR/cart.py"', "echo x > $(mktemp)", 'echo x > "logs/$name"', "echo $x >&2",
        'cd /srv/other && echo x > "$f"', 'echo a=1 >> "$GITHUB_OUTPUT"', 'f=notes.txt; echo x > "$f"', 'mkdir "$d"',
        'cp notes.txt "$d/"', 'cp cart.py "$f.bak"', "gcc main.c -o cart", "gen cart.py -o build", "grep -o x cart.py",
        "go build -o . ./...", "protoc --python_out=. cart.proto", 'kubectl get pods -o "$format"', "gen -o - cart.py",
    ],
)  # fmt: skip
def test_other_commands_leave_it_exact(recover, command):
    assert gist(recover(wrote().run(command))) == (TEXT, True)


def test_a_person_may_change_it_in_the_client_or_outside(recover):
    assert not recover(wrote().prompt("<bash-input>black .</bash-input>"))["exact"]
    other = "/srv/other/a.py"
    noticed = wrote(path=other, name="b").add("attachment", attachment={"type": "edited_text_file", "filename": other})
    assert "noticed" in recover(noticed, path=other)["doubts"][0]["why"]


def test_another_session_in_the_folder_may_change_it(recover):
    session = wrote()
    assert not recover(session, Claude("other", start=session._now).prompt("Tidy").run("black ."))["exact"]


@pytest.mark.parametrize(
    "command", ["git reset --hard", "git checkout -- cart.py", "git restore .", ": > cart.py", "rm *.py"]
)
def test_the_default_is_the_content_before_it_was_lost(recover, command):
    session = wrote().run(command)
    found = recover(session)
    assert gist(found) == (TEXT, True) and found["lost_to"]["call_id"] == session.last_call


def test_a_command_that_failed_after_deleting_leaves_it_exact(recover):
    session = wrote().call("Bash", command="rm cart.py && make").result("Exit code 2", is_error=True)
    assert gist(recover(session)) == (TEXT, True)


@pytest.mark.parametrize(
    ("output", "content"), [("1 failed", "new\n"), ("bash: line 1: cart.py: Permission denied\n1 failed", TEXT)]
)
def test_a_here_document_in_a_command_that_failed_later_is_given_with_a_doubt(recover, output, content):
    session = wrote().call("Bash", command="cat > cart.py <<'E'\nnew\nE\npytest")
    assert gist(recover(session.result(f"Exit code 1\n{output}", is_error=True))) == (content, False)


def test_a_line_that_a_read_may_have_cut_is_not_passed_off_as_whole(recover):
    found = recover(read(Claude(), f"a\n{'x' * 2000}\nc\n"))
    assert gist(found) == ("a\nc\n", False) and found["doubts"][0]["lines"] == [[2, 2]]


@pytest.mark.parametrize("text", ["a\udcb2b\n", f"url(data:image/png;base64,iVBORw0K{'Zm9v' * 200})\n"], ids=range(2))
def test_what_the_ledger_cannot_keep_is_not_exact(jcr, home, text):
    jcr("import", wrote(text).write(home))
    found = jcr("recover", PATH)
    assert "Exact." not in found.stderr or found.stdout_bytes == text.encode(errors="surrogateescape")


def test_a_patch_adds_moves_and_deletes(recover):
    session = patched(Codex(), "*** Add File: old.py\n+def a():\n+    pass\n+def b():\n+    pass")
    patched(session, "*** Update File: old.py\n*** Move to: cart.py\n@@ def b():\n-    pass\n+    return 1")
    assert gist(recover(patched(session, "*** Delete File: cart.py"))) == (
        "def a():\n    pass\ndef b():\n    return 1\n",
        True,
    )


def test_a_deleted_file_comes_from_the_clients_account_of_the_patch(recover):
    session = Codex().call("apply_patch", input="*** Begin Patch\n*** Delete File: cart.py\n*** End Patch")
    changes = {PATH: {"type": "delete", "content": TEXT}}
    session.add("event_msg", type="patch_apply_end", call_id=session.last_call, success=True, changes=changes)
    assert gist(recover(session)) == (TEXT, True)


def test_a_name_in_two_projects_must_be_given_in_full(jcr, home):
    jcr("import", wrote().write(home), wrote(path="/srv/blog/cart.py", name="blog").write(home))
    assert "/srv/blog/cart.py" in jcr("recover", "cart.py", exits=2).stderr


def test_a_broken_session_gives_nothing(jcr, home):
    jcr("import", wrote().write(home))
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = replace(text, 'sum', 'max')")
    assert "max" not in jcr("recover", PATH, exits=1).stdout


def test_an_incident_prints_the_command_that_recovers(jcr, home, monkeypatch):
    session = wrote(path="/srv/data/a b.txt").run("rm -rf /srv/data")
    jcr("import", session.write(home))
    command = f"jcr-ledger recover /srv/data --before {session.last_call} -o recovered"
    assert command in jcr("audit", "last", exits=None).stdout and command in jcr("why", session.last_call).stdout
    monkeypatch.chdir(home)
    jcr(*command.split()[1:])
    assert (home / "recovered/a b.txt").read_text() == TEXT


def test_why_shows_an_edit_and_a_here_document_as_diffs(jcr, home):
    session = edit(wrote(), "sum", "max\x1b[2J")
    first = session.last_call
    jcr("import", session.run("cat > notes.txt <<'E'\nhello\nE").write(home))
    assert "-sum\n+max\\x1b[2J\n" in jcr("why", first).stdout
    diffs = json.loads(jcr("why", session.last_call, "--json").stdout)["diffs"]
    assert diffs == [{"path": "/srv/shop/notes.txt", "change": "write", "lines": ["+hello"]}]
