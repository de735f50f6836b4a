"""Searching for the triggers of rules, with RE2."""

from functools import cache

import re2

from jcr_ledger.privacy.spans import PLACEHOLDER, Rule, Span, TextRule, pattern
from jcr_ledger.quick_typing import Any

# A secret's name can stand at the very end of the value before it.
LONGEST_NAME = 64

_PLACEHOLDER = pattern(PLACEHOLDER)


@cache
def compiled(triggers: bytes) -> Any:
    return re2.compile(triggers, _options())


def first_matching(rules: tuple[Rule, ...] | tuple[TextRule, ...], text: bytes) -> int | None:
    """The number of the first rule whose trigger matches all of the text."""
    numbers = _trigger_set(rules).Match(text)
    return int(min(numbers)) if numbers else None


def resume(start: int, end: int, spans: list[Span]) -> int:
    """Where to search next. A long value right after the trigger is passed over, which keeps the time linear."""
    return max([start + 1, *(span.end - LONGEST_NAME for span in spans if span.start <= end + LONGEST_NAME)])


def is_in_placeholder(data: bytes, at: int) -> bool:
    """Lines may be redacted twice, and `[secret:3f9a12]` reads like an assignment."""
    opening = data.rfind(b"[", max(0, at - LONGEST_NAME), at)
    placeholder = _PLACEHOLDER.match(data, opening) if opening >= 0 else None
    return placeholder is not None and placeholder.end() > at


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = 32 << 20
    return options


@cache
def _trigger_set(rules: tuple[Rule, ...] | tuple[TextRule, ...]) -> Any:
    triggers = re2.Set.FullMatchSet(_options())
    for rule in rules:
        triggers.Add(rule.trigger)
    triggers.Compile()
    return triggers
