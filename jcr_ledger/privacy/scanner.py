"""Finds what to replace. One RE2 pass marks the few places worth a look, and the rule that asked for each decides."""

import json
import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any

import re2

from jcr_ledger.privacy.assignments import ASSIGNMENT_RULES
from jcr_ledger.privacy.commands import COMMAND_RULES
from jcr_ledger.privacy.contacts import CONTACT_RULES
from jcr_ledger.privacy.files import FILE_RULES
from jcr_ledger.privacy.media import MEDIA_RULES
from jcr_ledger.privacy.nesting import Layer, Strings, colour_layer
from jcr_ledger.privacy.people import USER_RULES
from jcr_ledger.privacy.private_keys import PRIVATE_KEY_RULES
from jcr_ledger.privacy.spans import PLACEHOLDER, Passage, Rule, Span, TextRule, pattern
from jcr_ledger.privacy.tokens import TOKEN_RULES
from jcr_ledger.privacy.web import WEB_RULES

_RULES = (*TOKEN_RULES, *PRIVATE_KEY_RULES, *MEDIA_RULES, *WEB_RULES, *CONTACT_RULES, *USER_RULES)
_TEXT_RULES = (*ASSIGNMENT_RULES, *COMMAND_RULES, *FILE_RULES)
_TRIGGERS = b"|".join(rule.trigger for rule in _RULES)
# A colour code can hide a trigger, so a string is opened if it has one after a name or beside an operator.
_COLOURED = rb"(?:(?i:pass|secret|token|key|word)[\w ]?|[:=] ?|\",?)\\+u001[bB]\[|\[[0-9;]*[mK] ?[:=]"
_TEXT_TRIGGERS = b"|".join([*(rule.trigger for rule in _TEXT_RULES), _COLOURED])

_PLACEHOLDER = pattern(PLACEHOLDER)
# A secret's name can stand at the very end of the value before it.
_LONGEST_NAME = 64
_DEEPEST = 12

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
    named = [(span.start - 0.5, span) for span in _in_passage(Passage(data), 0)]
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
        numbers = _trigger_set(_RULES).Match(data[start:end])
        if not numbers:
            return None
        spans = _RULES[min(numbers)].find(data, start, end)
        found += [(start, span) for span in spans]
        at = _resume(start, end, spans)
    return found


def _in_passage(passage: Passage, depth: int) -> Iterator[Span]:
    """What the text rules find. A trigger inside a string is left for the passage that the string holds."""
    text, search, at = passage.text, _compiled(_TEXT_TRIGGERS).search, 0
    strings, visited = Strings(passage), None
    if depth < _DEEPEST and (colours := colour_layer(text)):
        yield from _in_layer(passage, colours, depth)
        return
    while trigger := search(text, at):
        start, end = trigger.span()
        layer = strings.around(start)
        is_inside = layer is not None and layer.holds(text, start, end)
        if layer and layer != visited and (is_inside or layer.has_lines(text)) and depth < _DEEPEST:
            visited = layer
            yield from _in_layer(passage, layer, depth)
        if layer and is_inside:
            at = start + 1 if layer.kind == "list" else max(start + 1, layer.end - _LONGEST_NAME)
            continue
        numbers = None if _is_in_placeholder(text, start) else _trigger_set(_TEXT_RULES).Match(text[start:end])
        spans = _TEXT_RULES[min(numbers)].find(passage, start, end) if numbers else []
        yield from spans
        at = _resume(start, end, spans)


def _in_layer(outer: Passage, layer: Layer, depth: int) -> list[Span]:
    return layer.in_outer(outer.text, list(_in_passage(layer.passage(outer), depth + 1)))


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
    options.max_mem = 32 << 20
    return options


@cache
def _compiled(triggers: bytes) -> Any:
    return re2.compile(triggers, _options())


@cache
def _trigger_set(rules: tuple[Rule, ...] | tuple[TextRule, ...]) -> Any:
    triggers = re2.Set.FullMatchSet(_options())
    for rule in rules:
        triggers.Add(rule.trigger)
    triggers.Compile()
    return triggers
