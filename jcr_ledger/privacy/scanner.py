"""Finds what to replace. One RE2 pass marks the few places worth a look, and the rule that asked for each decides."""

import json
import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Any

import re2

from jcr_ledger.privacy.assignments import ASSIGNMENT_RULES
from jcr_ledger.privacy.commands import COMMAND_RULES
from jcr_ledger.privacy.contacts import CONTACT_RULES
from jcr_ledger.privacy.files import FILE_RULES
from jcr_ledger.privacy.media import MEDIA_RULES
from jcr_ledger.privacy.nearby import NEARBY_RULES
from jcr_ledger.privacy.nesting import Layer, Strings, colour_layer
from jcr_ledger.privacy.people import USER_RULES
from jcr_ledger.privacy.private_keys import PRIVATE_KEY_RULES
from jcr_ledger.privacy.spans import PLACEHOLDER, Passage, Rule, Span, TextRule, pattern
from jcr_ledger.privacy.tokens import TOKEN_RULES
from jcr_ledger.privacy.web import WEB_RULES

_RULES = (*TOKEN_RULES, *PRIVATE_KEY_RULES, *MEDIA_RULES, *WEB_RULES, *CONTACT_RULES, *USER_RULES)
_TEXT_RULES = (*ASSIGNMENT_RULES, *COMMAND_RULES, *FILE_RULES, *NEARBY_RULES)
_TRIGGERS = b"|".join(rule.trigger for rule in _RULES)
# A colour code can hide a trigger, so a string is opened if it has one after a name or beside an operator.
_COLOURED = rb"(?:(?i:pass|secret|token|key|word)[\w ]?|[:=] ?|\",?)\\+u001[bB]\[|\[[0-9;]*[mK] ?[:=]"
_TEXT_TRIGGERS = b"|".join([*(rule.trigger for rule in _TEXT_RULES), _COLOURED])

_PLACEHOLDER = pattern(PLACEHOLDER)
# Changed lines are scanned again, and most of their settings need no second look.
_REDACTED_SETTING = pattern(rb' ?(?:\\*")?', PLACEHOLDER, rb'(?:\n|\\n|\\*"[,}])')
# A secret's name can stand at the very end of the value before it.
_LONGEST_NAME = 64
_DEEPEST = 12
# What was found in each string, by its text, its quotes and whether a shell ran it.
_Known = dict[tuple[bytes, str, bool], list[Span]]

# Some JSON writers escape plain characters, as `\/` or `\u0040`, which would hide a secret from the rules.
_NEEDLESS_ESCAPE = rb"[^\\](?:\\\\)*\\(?:/|u00[2-7])"
_ESCAPE = pattern(rb"\\\\|\\/|\\u00(?!7[fF])[2-7][0-9a-fA-F]")


def scan(data: bytes) -> tuple[bytes, list[Span]]:
    """The data with needless escapes spelled out, and what to replace in it, in order and without overlap."""
    shapes = _shapes(data, _TRIGGERS + b"|" + _NEEDLESS_ESCAPE)
    if shapes is None:
        data = b"\n".join(map(_spell_out, data.split(b"\n")))
        shapes = _shapes(data, _TRIGGERS) or []
    # Of two that overlap, the one whose trigger comes first stays. So `app:password@db.example` holds no address.
    # Of two that start together, the longer stays.
    longest_first = sorted(_in_passage(Passage(data), 0, {}), key=attrgetter("end"), reverse=True)
    named = [(span.start - 0.5, span) for span in longest_first]
    found: list[Span] = []
    for _, span in sorted([*named, *shapes], key=itemgetter(0)):
        index = bisect(found, span.start, key=attrgetter("start"))
        clears_earlier = index == 0 or found[index - 1].end <= span.start
        clears_later = index == len(found) or span.end <= found[index].start
        if clears_earlier and clears_later and span.start < span.end and not _is_in_placeholder(data, span.start):
            found.insert(index, span)
    return data, found


def _shapes(data: bytes, triggers: bytes) -> list[tuple[float, Span]] | None:
    """What the rules for raw bytes find, each with its trigger's place; or None on a trigger that is no rule's."""
    search, at = _compiled(triggers).search, 0
    found: list[tuple[float, Span]] = []
    while trigger := search(data, at):
        start, end = trigger.span()
        if not (rule := _rule_for(data[start:end])):
            return None
        spans = rule.find(data, start, end)
        found += [(start, span) for span in spans]
        at = _resume(start, end, spans)
    return found


def _in_passage(passage: Passage, depth: int, known: _Known) -> Iterator[Span]:
    """What the text rules find. A trigger inside a string is left for the passage that the string holds."""
    text, search, at = passage.text, _compiled(_TEXT_TRIGGERS).search, 0
    strings, visited = Strings(passage), None
    if depth < _DEEPEST and (colours := colour_layer(text)):
        yield from _in_layer(passage, colours, depth, known)
        return
    while trigger := search(text, at):
        start, end = trigger.span()
        if _REDACTED_SETTING.match(text, end):
            at = end
            continue
        layer = strings.around(start)
        is_inside = layer is not None and layer.holds(text, start, end)
        if layer and layer != visited and (is_inside or layer.has_lines(text)) and depth < _DEEPEST:
            visited = layer
            yield from _in_layer(passage, layer, depth, known)
        if layer and is_inside:
            at = start + 1 if layer.kind == "list" else max(start + 1, layer.end - _LONGEST_NAME)
            continue
        rule = None if _is_in_placeholder(text, start) else _text_rule_for(text[start:end])
        spans = rule.find(passage, start, end) if rule else []
        yield from spans
        at = spans[0].end if spans and end <= spans[0].start <= end + 3 else _resume(start, end, spans)


def _in_layer(outer: Passage, layer: Layer, depth: int, known: _Known) -> list[Span]:
    """Clients record most outputs twice, and a file again with each edit, so a string is read only once."""
    text, is_command = outer.text[layer.start : layer.end], layer.is_command(outer)
    if (spans := known.get((text, layer.kind, is_command))) is None:
        spans = list(_in_passage(Passage(layer.plain(text), is_command), depth + 1, known))
        known[text, layer.kind, is_command] = spans
    return layer.in_outer(outer.text, spans)


def _resume(start: int, end: int, spans: list[Span]) -> int:
    """Where to search next. A long value right after the trigger is passed over, which keeps the time linear."""
    return max([start + 1, *(span.end - _LONGEST_NAME for span in spans if span.start <= end + _LONGEST_NAME)])


def _is_in_placeholder(data: bytes, at: int) -> bool:
    """Lines may be redacted twice, and `[secret:3f9a12]` reads like an assignment."""
    opening = data.rfind(b"[", max(0, at - _LONGEST_NAME), at)
    placeholder = _PLACEHOLDER.match(data, opening) if opening >= 0 else None
    return placeholder is not None and placeholder.end() > at


def _spell_out(line: bytes) -> bytes:
    def plain(escape: re.Match[bytes]) -> bytes:
        return json.dumps(json.loads(b'"%s"' % escape[0]))[1:-1].encode()

    is_json = b'":' in line and (b'{"' in line or line.lstrip().startswith((b'"', b"{")))
    return _ESCAPE.sub(plain, line) if is_json and (b"\\/" in line or b"\\u00" in line) else line


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    options.max_mem = 32 << 20
    return options


@cache
def _compiled(triggers: bytes) -> Any:
    return re2.compile(triggers, _options())


@lru_cache(maxsize=4096)
def _rule_for(trigger: bytes) -> Rule | None:
    numbers = _trigger_set(_RULES).Match(trigger)
    return _RULES[int(min(numbers))] if numbers else None


@lru_cache(maxsize=4096)
def _text_rule_for(trigger: bytes) -> TextRule | None:
    numbers = _trigger_set(_TEXT_RULES).Match(trigger)
    return _TEXT_RULES[int(min(numbers))] if numbers else None


@cache
def _trigger_set(rules: tuple[Rule, ...] | tuple[TextRule, ...]) -> Any:
    triggers = re2.Set.FullMatchSet(_options())
    for rule in rules:
        triggers.Add(rule.trigger)
    triggers.Compile()
    return triggers
