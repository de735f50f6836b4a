"""Copilot CLI's token counts. Older releases record only each reply's output, and running totals when they exit."""

from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.reader import Tokens
from jcr_ledger.clients.records import Json, integer, obj

Counts = tuple[int, int, int, int]
_NONE = (0, 0, 0, 0)


def counts_of(usage: Json) -> Counts:
    """Copilot counts cached input inside input. Here the four columns add up."""
    given, output, cached, written = (
        integer(usage.get(name, usage.get(older))) or 0
        for name, older in (
            ("inputTokens", "input"),
            ("outputTokens", "output"),
            ("cacheReadTokens", "cachedInput"),
            ("cacheWriteTokens", ""),
        )
    )
    return max(0, given - cached - written), output, cached, written


class Meter(msgspec.Struct, omit_defaults=True):
    # Each request has a record of its own, so the other counts only repeat it.
    has_records: bool = False
    # By model: the totals at the last exit.
    totals: dict[str, Counts] = {}
    # The output of the replies since then. A reply does not always name its model.
    output: int = 0

    def remainder(self, shutdown: Json) -> Iterator[tuple[str, Tokens]]:
        """By model, what the totals hold that has not been counted."""
        for model, metrics in () if self.has_records else obj(shutdown.get("modelMetrics")).items():
            now, before = counts_of(obj(obj(metrics).get("usage"))), self.totals.get(model[:200], _NONE)
            grown = [each - was for each, was in zip(now, before, strict=True)]
            # Some releases start from zero when a session is resumed.
            given, output, cached, written = now if min(grown) < 0 else grown
            counted = min(output, self.output)
            self.totals[model[:200]], self.output = now, self.output - counted
            if any(tokens := Tokens(given, output - counted, cached, written)):
                yield model, tokens
