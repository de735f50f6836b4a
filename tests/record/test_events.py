import json
from collections import Counter
from hashlib import sha256

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from jcr_ledger.record.event import COLUMNS, Event, canonical_bytes, canonical_json, hash_event, holds_its_hash, seal
from jcr_ledger.record.texts import Detail, Text

TEXT = st.text(max_size=12)
INTEGER = st.integers(-(2**40), 2**40)
DATA = st.dictionaries(TEXT, st.none() | TEXT | INTEGER | st.lists(TEXT, max_size=2), max_size=3).map(canonical_json)
VALUES = {"str": TEXT, "int": INTEGER, "bytes": st.binary(min_size=32, max_size=32)}


def column(name):
    declared = Event.__annotations__[name]
    if name == "data":
        return st.none() | DATA
    kind, *rest = getattr(declared, "__args__", [declared])
    return st.none() | VALUES[kind.__name__] if rest else VALUES[kind.__name__]


EVENTS = st.builds(Event, **{name: column(name) for name in COLUMNS})


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_rfc_8785_vectors(data, name):
    folder = data / "vectors" / "rfc8785"
    value = json.loads((folder / "input" / f"{name}.json").read_bytes())
    assert canonical_json(value).encode() == (folder / "output" / f"{name}.json").read_bytes()


@given(EVENTS)
def test_the_fast_encoder_gives_rfc_8785_bytes(event):
    encoded = canonical_bytes(event)
    assert encoded == rfc8785.dumps(json.loads(encoded))


@given(st.lists(st.tuples(TEXT, TEXT, st.none() | TEXT, st.none() | INTEGER), max_size=3), st.none() | TEXT)
def test_a_text_digest_is_over_rfc_8785_bytes(details, text):
    expected = sha256(b"s" * 16 + rfc8785.dumps([text, None, [list(each) for each in details]])).digest()
    assert Text(b"s" * 16, text, None, [Detail(*each) for each in details]).digest() == expected


@pytest.mark.parametrize("name", [name for name in COLUMNS if name != "event_hash"])
def test_every_column_is_under_the_hash(name):
    event = Event("id", "session", 1, "J", "prompt", "human")
    seal(event, None)
    kind = getattr(Event.__annotations__[name], "__args__", [Event.__annotations__[name]])[0]
    other = "{}" if name == "data" else {str: "other", int: 7, bytes: b"x" * 32}[kind]

    assert holds_its_hash(event)
    assert hash_event(replace(event, **{name: other})) != event.event_hash


def test_data_cannot_pose_as_the_next_column():
    honest = Event("id", "session", 1, "J", "prompt", "human", data="{}", exit_code=1)
    seal(honest, None)
    assert not holds_its_hash(replace(honest, data='{},"exit_code":1', exit_code=None))


@pytest.mark.parametrize("count", [0, -1, 2**53 - 1, 1 - 2**53, True, 1.0])
def test_counts_are_written_as_the_standard_says(count):
    counts = Counter(dict.fromkeys(("b", "a", "B", "aa", "", *map(chr, range(128))), count))
    for value in (counts, {**counts, "\uffff": 1, "\U00010000": 2}):
        assert canonical_json(value) == rfc8785.dumps(value).decode()
