"""Whatever is done to a file, the answer is a verdict or a clear error, and never a pass for changed content."""

import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from jep.builders import as_text, granted, rechained, their_archive, write
from jep.make_vectors import PUBLIC, SECRET, our_session, pack_rules, proof_rules

from jcr_ledger.errors import LedgerError
from jcr_ledger.jep_format.evidence import check, recognise
from jcr_ledger.jep_format.members import zipped
from jcr_ledger.jep_format.replay import replay_file, shown
from jcr_ledger.trust.keyring import Keyring, read_keyring

MEMBERS = {name: text.encode() for name, text in next(pack_rules())[2].items()}
SIGNED = [as_text(our_session()[0]).encode(), next(proof_rules())[2].encode(), zipped(MEMBERS)]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**53) + 1, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["uri", "digest", "a"]), inner),
    max_leaves=4,
)


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    at = draw(st.integers(0, len(content) - 1))
    return content, content[:at] + draw(st.binary(max_size=3)) + content[at + draw(st.integers(0, 3)) :]


def meaning(content):
    evidence = recognise(content)
    report = check(evidence, Keyring(**PUBLIC)) if evidence else None
    if report:
        replay_file(shown(evidence, report), report)
    return report and report.verdict == "anchored" and (shown(evidence, report).records, evidence.members)


@settings(max_examples=600)
@given(damaged(SIGNED))
def test_damaged_bytes_never_pass_for_something_else(pair):
    original, changed = pair
    try:
        found = meaning(changed)
    except LedgerError:
        return
    assert not found or found == meaning(original)


@settings(max_examples=200)
@given(st.sampled_from(sorted(MEMBERS)), st.data())
def test_any_damage_to_a_member_fails_a_pack(name, data):
    original, changed = data.draw(damaged([MEMBERS[name]]))
    assert bool(meaning(zipped({**MEMBERS, name: changed}))) == (changed == original)


@settings(max_examples=30)
@given(st.sampled_from([their_archive(), our_session()[0], granted().delegate()]), VALUES, st.data())
def test_any_value_in_any_field_is_verified_replayed_and_imported_without_a_crash(new_jcr, events, value, data):
    events = json.loads(json.dumps(events))
    event = data.draw(st.sampled_from(events))
    fields = data.draw(
        st.sampled_from([event, event["authority_scope"], event.get("ext", {}).get("jcr_ledger", event)])
    )
    fields[data.draw(st.sampled_from([*sorted(fields), "evidence_refs", "valid_until", "weight"]))] = value
    is_chainable = "verb" in event and isinstance(event["session_id"], str)
    path, jcr = write("file.jsonl", rechained(events) if is_chainable else events), new_jcr()
    for command in (["verify", "--profile", "all"], ["replay"], ["replay", "--json"], ["import"]):
        assert jcr(command[0], path, *command[1:], exits=None).exit_code in (0, 1, 2, 3)
    jcr("verify")


@settings(max_examples=200)
@given(damaged([json.dumps(SECRET | PUBLIC).encode()]))
def test_a_damaged_keyring_signs_or_is_a_clear_error(pair):
    Path("keys.json").write_bytes(pair[1])
    try:
        keyring = read_keyring(Path("keys.json"))
        signature = keyring.sign(b"message")
    except LedgerError:
        return
    assert keyring.fault(b"message", signature) is None
