import json

from hypothesis import given
from hypothesis import strategies as st

from jcr_ledger.capture.json_text import rewritten

WORDS = st.text('a",:]}\\ é', max_size=3)
VALUES = st.recursive(
    st.none() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=9,
)
LAYOUTS = st.sampled_from([{}, {"indent": "\t"}, {"separators": (" , ", " : ")}])


@given(VALUES, VALUES, LAYOUTS)
def test_the_text_holds_the_new_value(old, new, layout):
    assert json.loads(rewritten(json.dumps(old, **layout), new)) == new


@given(st.lists(VALUES, min_size=1, max_size=3), LAYOUTS)
def test_adding_and_taking_away_gives_the_same_text_back(entries, layout):
    old = {"first": entries, "last": 1.50}
    text = json.dumps(old, **layout).replace("1.5", "1.50")
    assert rewritten(rewritten(text, {**old, "first": [*entries, 7], "more": {"a": []}}), old) == text
