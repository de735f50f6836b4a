"""A block's steps added up by the quarter of an hour, so that a report on years of history reads few rows.

Every time zone's days begin at a quarter of an hour.
"""

from bisect import bisect_right
from collections import Counter, defaultdict

from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.prices import Counts, Prices
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.store.blocks import Row

# A quarter of an hour, and a model.
_Key = tuple[str | None, str | None]
_QUARTERS = ("00", "15", "30", "45")
_COUNTS = ("prompts", "tool_calls", "edits", "responses", "unpriced", "input", "output", "cache_read", "cache_write")


def quarter_of(timestamp: str) -> str:
    """The start of the quarter of an hour, in the same form."""
    return f"{timestamp[:14]}{_QUARTERS[bisect_right(_QUARTERS, timestamp[14:16], 1) - 1]}:00.000Z"


def cost_of(step: StoredEvent, long_cache_writes: int | None, prices: Prices) -> int | None:
    """Of a `usage` step, in nanodollars."""
    given = step.input_tokens, step.output_tokens, step.cache_read_tokens, step.cache_write_tokens
    if given == (None, None, None, None):
        return None
    fresh, output, read, written = [each if each and each > 0 else 0 for each in given]
    long = min(max(long_cache_writes or 0, 0), written)
    # The total of many requests says nothing of the size of one, on which some prices depend.
    is_one_request = not step.relayed or client_named(step.client).marks_each_response
    return prices.cost(step.model, step.timestamp, Counts(fresh, output, read, written - long, long), is_one_request)


def _key(step: StoredEvent, model: str | None = None) -> _Key:
    return step.timestamp and quarter_of(step.timestamp), model


class Activity:
    """Takes in the steps that count: no copies, and of a response only its last usage."""

    def __init__(self) -> None:
        self._sums: defaultdict[_Key, Counter[str]] = defaultdict(Counter)
        self._paths: defaultdict[_Key, set[str]] = defaultdict(set)

    def add_prompt(self, step: StoredEvent) -> None:
        self._sums[_key(step)]["prompts"] += 1

    def add_call(self, step: StoredEvent, changed_paths: list[str | None]) -> None:
        key = _key(step)
        self._sums[key]["tool_calls"] += 1
        if changed_paths:
            self._sums[key]["edits"] += len(changed_paths)
            self._paths[key].update(filter(None, changed_paths))

    def add_response(self, step: StoredEvent, cost: int | None) -> None:
        sums = self._sums[_key(step, step.model)]
        sums["responses"] += 1
        sums["unpriced"] += cost is None
        sums["cost"] += cost or 0
        sums["input"] += step.input_tokens or 0
        sums["output"] += step.output_tokens or 0
        sums["cache_read"] += step.cache_read_tokens or 0
        sums["cache_write"] += step.cache_write_tokens or 0

    def rows(self, first: StoredEvent) -> list[Row]:
        """Rows of `summary_activity`, which hang from the block's first step."""
        return [
            (
                first.seq,
                n,
                first.session_id,
                *key,
                "\n".join(sorted(self._paths[key])) or None,
                *(sums[name] for name in _COUNTS),
                sums["cost"] if sums["responses"] > sums["unpriced"] else None,
            )
            for n, (key, sums) in enumerate(self._sums.items())
        ]
