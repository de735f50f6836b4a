"""A file that lost lines is noticed, wherever it is by now and whatever other copies show."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from transcripts import Claude

from jcr_ledger.importer import tasks


def session(**options):
    return Claude(**options).prompt("Tidy up").run("rm a").say("Done.")


def cut_in_place(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def cut_and_replace(path):
    """As `sed -i` does it."""
    cut_in_place(Path(shutil.copy(path, "new")))
    Path("new").replace(path)


def assert_caught(jcr, path):
    assert str(path) in jcr("verify", "--sources", exits=1).stdout
    assert jcr.json("import", path)["rewritten"][0]["removed_steps"] == 1
    assert jcr.rows("SELECT rewritten, removed_steps FROM sessions") == [(1, 1)]
    assert jcr.json("diff", "last", exits=1)["removed"] == 1
    jcr("verify", "--sources")
    assert not jcr.json("reread")["changed"]


@pytest.mark.parametrize("cut", [cut_in_place, cut_and_replace])
def test_the_original_after_a_longer_copy_was_imported(jcr, cut):
    path = session().write("original")
    jcr("import", path)
    jcr("import", session().run("ls").write("copy"))
    cut(path)
    assert_caught(jcr, path)


@pytest.mark.parametrize("cut", [cut_in_place, cut_and_replace])
@pytest.mark.parametrize("projects", ["home/.claude/projects", "elsewhere"])
def test_in_a_renamed_folder(jcr, cut, projects):
    path = session().write(f"{projects}/-home-dev-shop")
    jcr("import", projects)
    path = path.parent.rename(path.parent.with_name("store")) / path.name
    assert jcr.json("verify", "--sources")["sources"]["moved"] == 1
    cut(path)
    assert_caught(jcr, path)


def test_in_a_renamed_folder_with_no_path_kept(jcr, home):
    path = session().write(home / ".claude/projects/shop")
    jcr("import", "--evidence-policy", "digest-only")
    cut_in_place(path.parent.rename(path.parent.with_name("store")) / path.name)
    jcr("verify", "--sources", exits=1)


def test_after_the_file_cache_was_emptied(jcr):
    path = session().write()
    jcr("import", path)
    with jcr.tampering() as db:
        db.execute("DELETE FROM seen_files")
    cut_in_place(path)
    assert_caught(jcr, path)


@pytest.mark.parametrize("where", [0, 70_000, 150_000, -400])
def test_one_changed_byte_anywhere_while_the_file_grows(jcr, monkeypatch, where):
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 50_000)
    long = session()
    for _ in range(20):
        long.say("x" * 10_000)
    path = long.write()
    jcr("import", path)
    data, status = path.read_bytes(), path.stat()
    at = data.index(b"x", where)
    path.write_bytes(data[:at] + b"y" + data[at + 1 :] + long.say("More.").lines()[-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert jcr.json("import", path)["rewritten"]


def test_the_fingerprint_does_not_depend_on_how_the_file_arrived(jcr):
    long = session().say("x" * 70_000)
    jcr("import", long.write())
    jcr("import", long.say("y" * 70_000).write())
    fingerprint = jcr.json("versions", "last")[-1]["fingerprint"]
    jcr("trust", "--start-over", "--yes")
    jcr("import", long.write())
    assert [each["fingerprint"] for each in jcr.json("versions", "last")] == [fingerprint]


@pytest.mark.parametrize(
    ("settings", "age", "status"),
    [
        (None, 40, "expired"),
        (None, 20, "gone"),
        ({"cleanupPeriodDays": 365}, 40, "gone"),
        ({"cleanupPeriodDays": 10**12}, 40, "gone"),
        ({"cleanupPeriodDays": 7}, 10, "expired"),
        ({"cleanupPeriodDays": "soon"}, 40, "expired"),
    ],
)
def test_a_deleted_file_is_named_and_expired_only_past_the_clients_setting(jcr, settings, age, status):
    # The ledger keeps this path with a placeholder for the user's name.
    folder = Path("home/dana/.claude")
    path = session(start=datetime.now(UTC) - timedelta(days=age)).write(folder / "projects/shop")
    if settings:
        (folder / "settings.json").write_text(json.dumps(settings), "utf-8")
    jcr("import", path)
    path.unlink()
    assert [each["status"] for each in jcr.json("verify", "--sources")["sources"]["files"]] == [status]
    assert path.name in jcr("verify", "--sources").stdout


def test_a_file_outside_the_clients_folder_never_expires(jcr):
    jcr("import", path := session().write("saved"))
    path.unlink()
    assert jcr.json("verify", "--sources")["sources"]["gone"] == 1
