"""The text and web rules are skipped where there is no clue, so no trigger may match a text that has none.

This is proved for all texts. The triggers are followed byte by byte, along with the clues that are half matched.
"""

from functools import cache
from re import _compiler, _parser

import pytest

from jcr_ledger.privacy.clues import CLUES, USER_IN_URL, has_clue
from jcr_ledger.privacy.text_scanner import TEXT_TRIGGERS
from jcr_ledger.privacy.web import WEB_RULES


def parsed(source):
    return _parser.parse(source.replace(rb"\z", rb"\Z"))


def bytes_of(node, flags):
    """Those that one character of a pattern matches."""
    one = _compiler.compile(_parser.SubPattern(_parser.State(), [node]), flags)
    return frozenset(byte for byte in range(256) if one.fullmatch(bytes([byte])))


def follow(nodes, states, step, flags=0):
    """The states in which a match of the pattern can end. `step` gives those after one more character."""
    for kind, value in nodes:
        if not states or kind is _parser.AT:
            continue
        if kind is _parser.SUBPATTERN:
            states = follow(value[3], states, step, flags | value[1])
        elif kind is _parser.BRANCH:
            states = set().union(*(follow(choice, states, step, flags) for choice in value[1]))
        elif kind is _parser.MAX_REPEAT:
            least, most, body = value
            for _ in range(least):
                states = follow(body, states, step, flags)
            for _ in range(most - least):
                if (more := follow(body, states, step, flags)) <= states:
                    break
                states = states | more
        else:
            states = step(states, bytes_of((kind, value), flags))
    return states


def can_match_without_a_clue(triggers, clues):
    spellings = follow(parsed(clues), {()}, lambda starts, allowed: {(*start, allowed) for start in starts})

    @cache
    def after(rests, byte):
        return frozenset(rest[1:] for rest in rests | spellings if byte in rest[0])

    def step(states, allowed):
        return {rests for state in states for byte in allowed if () not in (rests := after(state, byte))}

    return bool(follow(parsed(triggers), {frozenset()}, step))


def test_whatever_a_trigger_matches_holds_a_clue():
    triggers = b"|".join([TEXT_TRIGGERS, *(rule.trigger for rule in WEB_RULES if rule.trigger != USER_IN_URL)])
    assert not can_match_without_a_clue(triggers, CLUES), "add a clue for the new trigger to privacy/clues.py"


@pytest.mark.parametrize("trigger", [rb"(?i:key)", rb"ke+y", rb"key|kez", rb"k[ef]y", rb"(?:key)?=", rb"pa{1,2}ss"])
def test_the_proof_fails_for_a_trigger_that_needs_no_clue(trigger):
    assert can_match_without_a_clue(trigger, rb"key|pass")


def test_an_ordinary_payload_has_no_clue():
    payload = b'{"transcript_path":"/home/a/b.jsonl","permission_mode":"bypassPermissions","stdout":"3 PASSED"}'
    assert not has_clue(payload)
