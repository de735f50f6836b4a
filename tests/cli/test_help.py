"""What the command line says to someone who is finding their way."""

from jcr_ledger.cli.main import EVERYDAY, NAMES


def test_the_everyday_commands_get_a_line_each_and_the_rest_are_only_named(jcr, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = jcr.start("--help").communicate()[0]
    everyday, more = text.partition("\nEveryday commands:\n")[2].split("\nMore commands:\n")
    assert [row.split()[0] for row in everyday.splitlines()] == [name for name in EVERYDAY if name in NAMES]
    named = [word for word in more.replace(",", " ").split() if word in NAMES]
    assert named == [name for name in NAMES if name not in EVERYDAY]
    assert len(text.splitlines()) <= 42 and max(map(len, text.splitlines())) <= 80


def test_a_mistyped_command_is_answered_with_the_nearest(jcr):
    assert "Did you mean 'verify'?" in jcr("verfy", exits=2).stderr
    assert "Did you mean" not in jcr("zzz", exits=2).stderr
