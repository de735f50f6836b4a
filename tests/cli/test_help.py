"""What the command line says to someone who is finding their way."""

from jcr_ledger.cli.main import JOBS


def test_each_summary_fits_beside_its_name(jcr, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listing = jcr.start("--help").communicate()[0].partition("\nRecord:\n")[2]
    rows = [line for line in listing.splitlines() if line.startswith(" ")]
    assert [row.split()[0] for row in rows] == [name for names in JOBS.values() for name in names]


def test_a_mistyped_command_is_answered_with_the_nearest(jcr):
    assert "Did you mean 'verify'?" in jcr("verfy", exits=2).stderr
    assert "Did you mean" not in jcr("zzz", exits=2).stderr
