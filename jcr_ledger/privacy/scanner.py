"""Finds what to replace. One RE2 pass marks the few places worth a look, and the rule that asked for each decides."""

import json
import re
from bisect import bisect
from functools import cache, lru_cache
from operator import attrgetter, itemgetter

from jcr_ledger.privacy.clues import has_clue
from jcr_ledger.privacy.contacts import CONTACT_RULES
from jcr_ledger.privacy.lone import LONE_RULES, UNNAMED
from jcr_ledger.privacy.media import MEDIA_RULES
from jcr_ledger.privacy.people import USER_RULES
from jcr_ledger.privacy.private_keys import PRIVATE_KEY_RULES
from jcr_ledger.privacy.spans import Rule, Span, pattern
from jcr_ledger.privacy.tokens import TOKEN_RULES
from jcr_ledger.privacy.triggers import compiled, first_matching, is_in_placeholder, resume
from jcr_ledger.quick_typing import Any

# Some JSON writers escape plain characters, as `\/` or `\u0040`, which would hide a secret from the rules.
_NEEDLESS_ESCAPE = rb"[^\\](?:\\\\)*\\(?:/|u00[2-7])"
_ESCAPE = pattern(rb"\\\\|\\/|\\u00(?!7[fF])[2-7][0-9a-fA-F]")


def scan(data: bytes) -> tuple[bytes, list[Span]]:
    """The data with needless escapes spelled out, and what to replace in it, in order and without overlap."""
    is_suspect = has_clue(data)
    shapes = _shapes(data, is_suspect, stops_at_escape=True)
    if shapes is None:
        data = b"\n".join(map(_spell_out, data.split(b"\n")))
        is_suspect = has_clue(data)
        shapes = _shapes(data, is_suspect, stops_at_escape=False) or []
    # Of two that overlap, the one whose trigger comes first stays. So `app:password@db.example` holds no address.
    # Of two that start together, the longer stays.
    longest_first = sorted(_in_text(data) if is_suspect else [], key=attrgetter("end"), reverse=True)
    named = [(span.start - 0.5, span) for span in longest_first]
    found: list[Span] = []
    for _, span in sorted([*named, *shapes], key=itemgetter(0)):
        index = bisect(found, span.start, key=attrgetter("start"))
        clears_earlier = index == 0 or found[index - 1].end <= span.start
        clears_later = index == len(found) or span.end <= found[index].start
        if clears_earlier and clears_later and span.start < span.end and not is_in_placeholder(data, span.start):
            found.insert(index, span)
    return data, found


def _shapes(data: bytes, is_suspect: bool, stops_at_escape: bool) -> list[tuple[float, Span]] | None:
    """What the rules for raw bytes find, each with its trigger's place; or None on a trigger that is no rule's."""
    search, at = _triggers(is_suspect, stops_at_escape).search, 0
    found: list[tuple[float, Span]] = []
    while trigger := search(data, at):
        start, end = trigger.span()
        if not (rule := _rule_for(data[start:end], is_suspect)):
            return None
        spans = rule.find(data, start, end)
        # An unnamed value gives way to a rule that found its name.
        found += [(span.start if span.kind == UNNAMED else start, span) for span in spans]
        at = resume(start, end, spans)
    return found


def _in_text(data: bytes) -> list[Span]:
    from jcr_ledger.privacy.text_scanner import scan_text

    return scan_text(data)


def _spell_out(line: bytes) -> bytes:
    def plain(escape: re.Match[bytes]) -> bytes:
        return json.dumps(json.loads(b'"%s"' % escape[0]))[1:-1].encode()

    is_json = b'":' in line and (b'{"' in line or line.lstrip().startswith((b'"', b"{")))
    return _ESCAPE.sub(plain, line) if is_json and (b"\\/" in line or b"\\u00" in line) else line


@cache
def _rules(is_suspect: bool) -> tuple[Rule, ...]:
    web: tuple[Rule, ...] = ()
    if is_suspect:
        from jcr_ledger.privacy.web import WEB_RULES

        web = WEB_RULES
    return (*TOKEN_RULES, *LONE_RULES, *PRIVATE_KEY_RULES, *MEDIA_RULES, *web, *CONTACT_RULES, *USER_RULES)


@cache
def _triggers(is_suspect: bool, with_escapes: bool) -> Any:
    triggers = [rule.trigger for rule in _rules(is_suspect)]
    return compiled(b"|".join([*triggers, _NEEDLESS_ESCAPE] if with_escapes else triggers))


@lru_cache(maxsize=4096)
def _rule_for(trigger: bytes, is_suspect: bool) -> Rule | None:
    number = first_matching(_rules(is_suspect), trigger)
    return None if number is None else _rules(is_suspect)[number]
