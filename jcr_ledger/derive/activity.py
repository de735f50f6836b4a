"""A block's steps added up by the quarter of an hour, so that a report on years of history reads few rows.

Every time zone's days begin at a quarter of an hour.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter

from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.prices import Counts, Prices
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.store.blocks import Row

_QUARTERS = ("00", "15", "30", "45")
_TOKEN_COUNTS = [attrgetter(f"{kind}_tokens") for kind in ("input", "output", "cache_read", "cache_write")]


def quarter_of(timestamp: str) -> str:
    """The start of the quarter of an hour, in the same form."""
    return f"{timestamp[:14]}{_QUARTERS[bisect_right(_QUARTERS, timestamp[14:16], 1) - 1]}:00.000Z"


_quarter_of_minute = lru_cache(maxsize=64)(quarter_of)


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


def activity_rows(
    first: StoredEvent, counted: list[StoredEvent], changed: Mapping[int, list[str | None]], costs: Mapping[int, int]
) -> list[Row]:
    """Rows of `summary_activity`, which hang from the block's first step.

    `counted` has no copies, and of a response only its last usage. The files that calls changed and the costs of the
    responses that have one are by `seq`.
    """
    groups: defaultdict[tuple[str | None, str | None], list[StoredEvent]] = defaultdict(list)
    for step in counted:
        if step.intent in ("usage", "tool_call", "prompt"):
            model = step.model if step.intent == "usage" else None
            groups[step.timestamp and _quarter_of_minute(step.timestamp[:16]), model].append(step)
    return [
        (first.seq, n, first.session_id, *key, *_sums(steps, changed, costs))
        for n, (key, steps) in enumerate(groups.items())
    ]


def _sums(steps: list[StoredEvent], changed: Mapping[int, list[str | None]], costs: Mapping[int, int]) -> Row:
    intents = [step.intent for step in steps]
    paths = [path for step in steps if step.seq in changed for path in changed[step.seq]]
    responses = [step for step in steps if step.intent == "usage"]
    priced = [costs[step.seq] for step in responses if step.seq in costs]
    return (
        "\n".join(sorted(set(filter(None, paths)))) or None,
        intents.count("prompt"),
        intents.count("tool_call"),
        len(paths),
        len(responses),
        len(responses) - len(priced),
        *[sum(filter(None, map(count, responses))) for count in _TOKEN_COUNTS],
        sum(priced) if priced else None,
    )
