"""The docs' commands print what is shown, their links lead somewhere, and they cover every command and column.

`python tests/test_docs.py` writes docs/commands.md afresh.
"""

import json
import re
import shutil
from pathlib import Path

import click
import pytest
from manual import BLOCK, PAGES, ROOT, blocks, examples_in, matches

from jcr_ledger.cli.main import JOBS, cli


def command_reference():
    top = click.Context(cli, info_name="jcr-ledger", terminal_width=110, max_content_width=110)
    parts = ["# Commands\n\nEach command's `--help`. [Getting started](getting-started.md) covers what they share.\n"]
    for job, names in JOBS.items():
        parts.append(f"## {job}\n")
        for name in names:
            command = cli.get_command(top, name)
            text = command.get_help(click.Context(command, parent=top, info_name=name))
            # Every command takes these.
            lines = [line.rstrip() for line in text.splitlines() if not line.startswith(("  --help", "  --ledger"))]
            parts.append(f"### {name}\n\n```text\n" + "\n".join(lines) + "\n```\n")
    return "\n".join(parts)


@pytest.fixture
def new_user(jcr, home, monkeypatch):
    """Someone whose clients hold the example sessions, in a folder with the other examples."""
    monkeypatch.setenv("COLUMNS", "120")
    shutil.copytree(ROOT / "examples", "examples")
    for client in ("claude", "codex"):
        shutil.copytree(ROOT / "examples" / "transcripts" / client, home / f".{client}")
    jcr("import")
    return jcr


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(page)], ids=lambda page: page.name)
def test_the_commands_print_what_the_page_shows(new_user, page):
    for example in examples_in(page):
        words = example.arguments
        result = new_user(*words, exits=None)
        complaint = f"`{example.command}` printed:\n{result.output}"
        # An audit of the examples is meant to find something.
        assert result.exit_code in ((0, 1) if words[0] == "audit" else (0,)), complaint
        assert result.output.strip(), complaint
        if "--json" in words:
            assert json.loads(result.stdout), complaint
        if "-o" in words:
            assert Path(words[words.index("-o") + 1]).stat().st_size, complaint
        if example.redirect:
            Path(example.redirect).write_bytes(result.stdout_bytes)
        if example.shown:
            assert matches(example.shown, result.output), complaint
    new_user("verify")


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("2027-01-05 23:59  [secret:0a1b2c]   denied in 12.5 s\nmore\nlines\n3 calls", True),
        ("2026-03-02 09:00 [secret:5ee4d0] ok in 0.3 s\n3 calls", False),
        ("2026-03-02 09:00 [secret:5ee4d0] denied in 0.3 s\n4 calls", False),
        ("2026-03-02 09:00 [secret:5ee4d0] denied in 0.3 s\n3 calls\nand more", False),
    ],
)
def test_shown_output_may_differ_only_in_times_ids_and_what_it_leaves_out(printed, same):
    assert matches("2026-03-02 09:00 [secret:5ee4d0] denied in 0.3 s\n...\n3 calls", printed) == same


def test_the_sql_recipes_run(new_user):
    recipes = [recipe for page in PAGES for recipe in blocks(page, "sql")]
    assert sum(bool(new_user.rows(recipe)) for recipe in recipes) >= 4


def test_the_command_reference_is_current():
    written = (ROOT / "docs/commands.md").read_text("utf-8")
    assert written.split() == command_reference().split(), "run python tests/test_docs.py"


@pytest.mark.parametrize("name", [name for names in JOBS.values() for name in names])
def test_each_command_has_a_one_line_summary_and_an_example(name):
    command = cli.get_command(click.Context(cli), name)
    assert not command.get_short_help_str(200).endswith("...") and len(command.get_short_help_str(200)) <= 80
    assert f"jcr-ledger {name}" in command.help


def test_the_shell_completes_commands_and_options(jcr, monkeypatch):
    monkeypatch.setenv("_JCR_LEDGER_COMPLETE", "bash_complete")
    for words, expected in (("jcr-ledger repl", "replay"), ("jcr-ledger verify --che", "--checkpoint")):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert jcr.start().communicate()[0] == f"plain,{expected}\n"


def test_every_column_of_every_view_is_described(new_user):
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    sections = re.split(r"^#+ ", text, flags=re.MULTILINE)
    (shared,) = [each for each in sections if each.startswith("Shared columns")]
    for view in new_user.column("SELECT name FROM sqlite_master WHERE type = 'view'"):
        own = "".join(each for each in sections if re.match(f"(The )?`?{view}`?( view)?\n", each))
        columns = [row[1] for row in new_user.rows(f"PRAGMA table_info({view})")]
        assert own and not [column for column in columns if f"`{column}`" not in shared + own], view


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{target}#{anchor}"


def test_the_readme_lists_every_page_and_ci_runs_its_test_command():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert not [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme]
    assert (ROOT / ".ci/run").read_text("utf-8").splitlines()[-1] in readme


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(command_reference(), "utf-8")
