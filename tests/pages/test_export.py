"""The HTML and Markdown files. test_browser.py opens the first in a browser."""

from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from transcripts import Claude

from jcr_ledger.share import html

KEY = "AKIA" + "Q7RZ2MXW" + "4TJN6PLD"
both_formats = pytest.mark.parametrize("name", ["replay.html", "replay.md"])


def leaky():
    """The key stands in each kind of text, and across the ends of the title and of an output's preview."""
    session = Claude(cwd="/home/alice/shop").prompt("x " * 54 + KEY).say(KEY).run(f"echo {KEY}", "y " * 194 + KEY)
    session.call("Write", file_path=f"/home/alice/{KEY}", content=KEY).result()
    session.call("WebFetch", url=f"https://example.com/?key={KEY}").result()
    return session


@both_formats
@pytest.mark.parametrize("options", [[], ["--no-redact", "--i-understand-sensitive-data"]], ids=["redacted", "raw"])
def test_the_file_is_redacted_even_if_the_ledger_is_not(jcr, name, options):
    jcr("import", leaky().write(), *options)
    jcr("export", "last", "-o", name)
    written = Path(name).read_text("utf-8")
    assert "echo [aws-key" in written and KEY[:8] not in written and "alice" not in written


@both_formats
def test_a_transcript_is_exported_without_being_stored(jcr, name):
    jcr("export", leaky().write(), "-o", name)
    written = Path(name).read_text("utf-8")
    assert "No trusted checkpoint" in written and KEY[:8] not in written
    assert not jcr.ledger.exists()


@both_formats
def test_a_broken_session_is_refused(jcr, name):
    jcr("import", Claude().prompt("Go").run("rm -rf data").write())
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = replace(text, 'rm -rf', 'ls -l')")
    jcr("export", "last", "-o", name, exits=1)
    assert not Path(name).exists()


@both_formats
def test_the_file_has_its_checkpoint_and_nothing_of_other_sessions(examples, name):
    examples("export", examples.incident, "-o", name)
    written = Path(name).read_text("utf-8")
    assert examples.column("SELECT note FROM checkpoints")[-1].strip() in written
    assert "rm -rf public/uploads" in written and "Refused by a person" in written
    assert "refunds" not in written


def test_the_html_file_holds_every_step_of_a_long_session(crowded, long_session):
    crowded("export", long_session.id, "-o", "long.html")
    written = Path("long.html").read_text("utf-8")
    assert written.count('<details class="call">') == 2000 and written.count("<template ") == 2050


@pytest.mark.parametrize(
    ("calls", "characters", "left_out"),
    [(12, 90_000, "each text past"), (100, 500, "the inspector's details for"), (700, 500, "of its 702 steps")],
)
def test_a_session_that_does_not_fit_is_abridged_and_says_how(jcr, monkeypatch, calls, characters, left_out):
    monkeypatch.setattr(html, "MAX_BYTES", 700_000)
    session = Claude().prompt("Tidy up")
    for number in range(calls):
        session.run(f"cat {number}.txt", "<é> " * (characters // 4))
    session.call("Bash", command="rm -rf /srv/data").refuse()
    said = jcr("export", session.write(), "-o", "replay.html").stderr
    written = Path("replay.html").read_bytes()
    assert len(written) <= html.MAX_BYTES
    assert left_out in said and said.strip() in unescape(written.decode())
    # The refusal comes last, and is kept with its details all the same.
    assert b"rm -rf /srv/data" in written.partition(b'<template id="i-')[2]


def test_hostile_text_is_only_ever_code_in_markdown(examples, hostile):
    examples("export", hostile.id, "-o", "replay.md")
    tokens = MarkdownIt("commonmark").enable("table").parse(Path("replay.md").read_text("utf-8"))
    tokens += [child for token in tokens for child in token.children or ()]
    assert not {token.type for token in tokens} & {"html_block", "html_inline", "image", "link_open", "table_open"}
    assert {token.type for token in tokens if "attacked" in token.content} == {"fence", "code_inline", "inline"}


@pytest.mark.parametrize("attack", ["<b>", "![a](http://x)", "[a](javascript:x)", "[a]: javascript:x\n\n[a]", "```\nx"])
def test_a_reply_stays_readable_markdown_unless_it_could_do_harm(jcr, attack):
    session = Claude().prompt("Go").say("It **works**.").say(attack).run("true", "``\x1b[0m`\n<b>").say("The *end*.")
    jcr("export", session.write(), "-o", "replay.md")
    page = MarkdownIt("commonmark").render(Path("replay.md").read_text("utf-8"))
    assert "<strong>works</strong>" in page and "<em>end</em>" in page
    assert not any(tag in page for tag in ("<b>", "<img", "<a "))
