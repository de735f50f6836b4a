"""Commands are run by a real shell. Whatever is called exact must be what the shell left."""

import random
import subprocess

import pytest
from transcripts import Claude

KNOWN = [
    "cat > f <<'E'\n  indented $HOME `date`\n\\section\n\ttab\n\nE",
    "cat <<'E' > f\ncrlf\r\nlines\r\nE",
    "cat > f <<-E\n\tstripped\n\t\ttwice\n\tE",
    'cat >> f <<"END"\n\nafter a blank line\nEND',
    "tee f > /dev/null <<'E'\nteed\nE",
    "mkdir -p d && cat > d/g <<'E'\nmoved\nE\nmv d/g f",
    "echo one > f; echo two >> f",
    "printf 'a\\tb\\n%s' c > f",
    "cat > g <<'E'\nother\nE\ncat > f <<'E'\nmine\nE",
    "cat > f <<'E'\nif a || b\nE\nls absent || echo none",
]
UNSURE = [
    "cat > f <<E\n$HOME\nE", 'cat > f <<E\nsay \\"hi\\" \\$5\nE', "true || echo skipped > f", "echo 'a\\nb' > f",
    "if false; then echo no >> f; fi", "printf '%5d' 1 > f", "echo * > f", "date > f", "sed -i s/e/E/ f",
    "false && echo no > f; true", "echo ~ > f", "for i in 1 2; do echo $i >> f; done", "echo a b | tr a c > f",
    "for i in $(seq 2); do echo x >> f; done", "echo new > g; cp g f; echo later > g", "(echo a; date) > f",
    "cat f f > g && mv g f", "echo a > f 2>&1", "echo -n a >> f", "echo {1..3} > f", "cat > f <<E\n`date`\nE",
]  # fmt: skip


def run_both(commands, folder, jcr):
    folder.mkdir()
    session = Claude(folder.name, cwd=f"/srv/{folder.name}")
    for command in commands:
        subprocess.run(["bash", "-c", command], cwd=folder, check=True, capture_output=True)
        session.run(command)
    jcr("import", session.write(folder.parent))
    found = jcr.json("recover", f"{session.cwd}/f", exits=None)
    return found["exact"], found["content"] == (folder / "f").read_bytes().decode()


@pytest.mark.parametrize("command", KNOWN)
def test_plain_writes_are_exact(jcr, tmp_path, command):
    assert run_both(["echo start > f", command], tmp_path / "work", jcr) == (True, True)


@pytest.mark.parametrize("command", UNSURE)
def test_the_rest_is_right_or_in_doubt(jcr, tmp_path, command):
    assert run_both(["echo seed > f", command], tmp_path / "work", jcr) != (True, False)


def test_so_is_any_sequence(jcr, tmp_path):
    chance = random.Random(1)
    for number in range(12):
        commands = ["echo seed > f", *chance.choices(KNOWN + UNSURE, k=4)]
        assert run_both(commands, tmp_path / f"work{number}", jcr) != (True, False), commands
