"""Codex's token counts. It reports a response in up to two forms, and repeats one of them."""

import msgspec

from jcr_ledger.clients.reader import Tokens
from jcr_ledger.clients.records import Json, integer, obj

Counts = tuple[int, int, int, int]


def _counts(usage: Json) -> Counts:
    return (
        integer(usage.get("input_tokens")) or 0,
        integer(usage.get("output_tokens")) or 0,
        integer(usage.get("cached_input_tokens")) or 0,
        integer(usage.get("cache_write_input_tokens")) or 0,
    )


def _tokens(given: int, output: int, cached: int, written: int) -> Tokens:
    """Codex counts cached input inside input. Here, as for Claude, the four columns add up."""
    return Tokens(max(0, given - cached - written), output, cached, written)


def tokens_of(usage: Json) -> Tokens:
    return _tokens(*_counts(usage))


class Meter(msgspec.Struct, omit_defaults=True):
    """Each method returns the tokens of a response that has not been counted yet, if the record shows one."""

    totals: Counts = (0, 0, 0, 0)
    last_counted: Tokens | None = None
    has_records: bool = False
    # Whether the total may take in another thread's, and whether it has ever started over.
    inherits: bool = False
    has_fallen: bool = False
    was_interrupted: bool = False

    def running_total(self, info: Json) -> Tokens | None:
        """`token_count`, which Codex repeats and which a child may inherit. Only a change is a response."""
        total = obj(info.get("total_token_usage"))
        totals = _counts(total)
        if not total or totals == self.totals:
            return None
        before, self.totals = self.totals, totals
        grown = [now - was for now, was in zip(totals, before, strict=True)]
        self.has_fallen |= min(grown) < 0
        last = _counts(given) if (given := obj(info.get("last_token_usage"))) else [max(0, each) for each in grown]
        # A response that was cut short has no count of its own, but is in the next total.
        hides_one = self._is_own_growth(before) and all(more >= one for more, one in zip(grown, last, strict=True))
        tokens, self.was_interrupted = _tokens(*(grown if hides_one else last)), False
        if self.has_records or not any(tokens):
            return None
        self.last_counted = _tokens(*last)
        return tokens

    def _is_own_growth(self, before: Counts) -> bool:
        if self.was_interrupted:
            return any(before) or not self.inherits
        return any(before) and not self.inherits and not self.has_fallen

    def record(self, usage: Json) -> Tokens | None:
        """`token_usage_record`. From the first one on, the running total is passed over."""
        tokens = tokens_of(usage)
        is_counted = not self.has_records and tokens == self.last_counted
        self.has_records = True
        return None if is_counted else tokens
