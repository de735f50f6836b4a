"""Runs the text rules, on the data and on each string within it that holds a trigger."""

from collections.abc import Iterator
from functools import lru_cache

from jcr_ledger.privacy.assignments import ASSIGNMENT_RULES
from jcr_ledger.privacy.commands import COMMAND_RULES
from jcr_ledger.privacy.files import FILE_RULES
from jcr_ledger.privacy.nearby import NEARBY_RULES
from jcr_ledger.privacy.nesting import Layer, Strings, colour_layer
from jcr_ledger.privacy.spans import PLACEHOLDER, Passage, Span, TextRule, pattern
from jcr_ledger.privacy.triggers import LONGEST_NAME, compiled, first_matching, is_in_placeholder, resume

_TEXT_RULES = (*ASSIGNMENT_RULES, *COMMAND_RULES, *FILE_RULES, *NEARBY_RULES)
# A colour code can hide a trigger, so a string is opened if it has one after a name or beside an operator.
_COLOURED = rb"(?:(?i:pass|secret|token|key|word)[\w ]?|[:=] ?|\",?)\\+u001[bB]\[|\[[0-9;]*[mK] ?[:=]"
TEXT_TRIGGERS = b"|".join([*(rule.trigger for rule in _TEXT_RULES), _COLOURED])

# Changed lines are scanned again, and most of their settings need no second look.
_REDACTED_SETTING = pattern(rb' ?(?:\\*")?', PLACEHOLDER, rb'(?:\n|\\n|\\*"[,}])')
_DEEPEST = 12
# What was found in each string, by its content, its quotes and whether a shell ran it.
_Known = dict[tuple[bytes, str, bool], list[Span]]


def scan_text(data: bytes) -> list[Span]:
    return list(_in_passage(Passage(data), 0, {}))


def _in_passage(passage: Passage, depth: int, known: _Known) -> Iterator[Span]:
    """What the text rules find. A trigger inside a string is left for the passage that the string holds."""
    text, search, at = passage.text, compiled(TEXT_TRIGGERS).search, 0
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
            at = start + 1 if layer.kind == "list" else max(start + 1, layer.end - LONGEST_NAME)
            continue
        rule = None if is_in_placeholder(text, start) else _text_rule_for(text[start:end])
        spans = rule.find(passage, start, end) if rule else []
        yield from spans
        at = spans[0].end if spans and end <= spans[0].start <= end + 3 else resume(start, end, spans)


def _in_layer(outer: Passage, layer: Layer, depth: int, known: _Known) -> list[Span]:
    """Clients record most outputs twice, and a file again with each edit, so a string is read only once."""
    is_command = layer.is_command(outer)
    key = layer.content_key(outer.text), layer.kind, is_command
    if (spans := known.get(key)) is None:
        spans = known[key] = list(_in_passage(Passage(layer.inside(outer.text), is_command), depth + 1, known))
    return layer.in_outer(outer.text, spans)


@lru_cache(maxsize=4096)
def _text_rule_for(trigger: bytes) -> TextRule | None:
    number = first_matching(_TEXT_RULES, trigger)
    return None if number is None else _TEXT_RULES[number]
