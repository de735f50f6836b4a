"""Whoever writes to a remote can sign anything with a key of their own."""

from hashlib import sha256
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace
from remotes import objects_in

from jcr_ledger.compression import zstd
from jcr_ledger.remote import manifest
from jcr_ledger.remote.manifest import Segment, open_push, sign_push
from jcr_ledger.trust.keys import Keys

CHECKPOINT = Path("remote/laptop/checkpoints/0000000001")


@pytest.fixture
def sign(shop):
    """Signs the first push again, with changes to its manifest."""
    shop("push", "remote", "--plain", "--name", "laptop")

    def again(**changes):
        push = open_push(CHECKPOINT.read_bytes(), 1)
        changed = replace(push.manifest, **changes)
        CHECKPOINT.write_bytes(sign_push(push.checkpoint, changed, Keys.load(shop.places.trust).signing).note.encode())

    return again


def segments():
    return open_push(CHECKPOINT.read_bytes(), 1).manifest.segments


def with_record(sign, change):
    first, *rest = segments()
    path = Path("remote/laptop", first.name)
    change(content := msgspec.msgpack.decode(zstd.decompress(path.read_bytes())))
    path.write_bytes(packed := zstd.compress(encoded := msgspec.msgpack.encode(content)))
    sign(segments=[Segment(first.name, sha256(packed).hexdigest(), len(packed), len(encoded)), *rest])


def test_signing_again_alone_changes_nothing(sign, cloned):
    with_record(sign, lambda content: None)
    cloned()("verify")


@pytest.mark.parametrize(
    "name", ["../../outside", "/etc/hostname", "record/../../x", "text/a\\b.zst", "record/1-1-0.zst\n"]
)
def test_no_name_becomes_a_path(sign, cloned, name):
    sign(segments=[replace(segments()[0], name=name)])
    assert "not a pushed checkpoint" in cloned(exits=1).said


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH 'made-by-the-remote.db' AS other",
        "VACUUM INTO 'made-by-the-remote.db'",
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n",
        "CREATE INDEX i ON events (zeroblob(1000000000))",
        "CREATE TABLE t (a); DROP TABLE events",
        "CREATE TRIGGER t AFTER INSERT ON texts BEGIN DELETE FROM events; END",
    ],
)
def test_a_definition_runs_no_code(sign, cloned, sql):
    with_record(sign, lambda content: content["definitions"].append(sql))
    assert "is damaged" in cloned(exits=1).said and not Path("made-by-the-remote.db").exists()


def _edit_event(content):
    content["events"][5][11] = "another-server"


@pytest.mark.parametrize(
    "change",
    [
        _edit_event,
        lambda content: content["events"].pop(),
        lambda content: content["events"].append(content["events"][0]),
        lambda content: content.update(first_seq=2),
        lambda content: content.update(first_seq=2**63),
        lambda content: content.pop("definitions"),
        lambda content: content["blocks"].pop(),
        lambda content: content["blocks"][1][1].update({"events; --": [[1]]}),
        lambda content: content["blocks"][1][1].update(summary_calls=[[{}]]),
        lambda content: content.pop("checkpoints"),
        lambda content: content.update(events="none"),
    ],
)
def test_a_signed_segment_that_is_wrong_is_refused(sign, cloned, change):
    with_record(sign, change)
    assert "is damaged" in cloned(exits=1).said


def test_text_that_was_promised_must_be_there(sign, cloned):
    sign(segments=segments()[:-1])
    assert "missing_evidence" in cloned(exits=1).said


def test_a_segment_unpacks_no_further_than_it_says(sign, cloned):
    first = segments()[0]
    Path("remote/laptop", first.name).write_bytes(bomb := zstd.compress(bytes(50_000_000)))
    sign(segments=[Segment(first.name, sha256(bomb).hexdigest(), len(bomb), 1000)])
    assert "is not a segment" in cloned(exits=1).said
    sign(segments=[Segment(first.name, sha256(bomb).hexdigest(), len(bomb), manifest.MAX_SEGMENT + 1)])
    assert "not a pushed checkpoint" in cloned(exits=1).said


@pytest.mark.parametrize("pattern", ["checkpoints/*", "record/*"])
def test_an_object_that_is_too_large_is_not_read(sign, cloned, pattern):
    with objects_in("remote", pattern)[0].open("r+b") as file:
        file.truncate(manifest.MAX_SEGMENT + 1)
    assert "may have at most" in cloned(exits=1).said


def test_a_later_format_asks_for_an_upgrade(sign, cloned):
    sign(format=manifest.FORMAT + 1)
    assert "Upgrade jcr-ledger" in cloned(exits=2).said


def test_a_later_push_cannot_redirect_text_and_keep_the_old(sign, shop, cloned):
    first = open_push(CHECKPOINT.read_bytes(), 1)
    later = replace(first.manifest, number=2, previous=first.digest, segments=[], replaced=[])
    for text, status in ((later.text, 0), (replace(later.text, until="2030-01-01T00:00:00.000Z"), 1)):
        push = sign_push(first.checkpoint, replace(later, text=text), Keys.load(shop.places.trust).signing)
        CHECKPOINT.with_name("0000000002").write_bytes(push.note.encode())
        said = cloned(exits=status).said
    assert "changes what happens to text" in said
