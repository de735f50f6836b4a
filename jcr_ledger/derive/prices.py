"""What a response costs at list prices, or at the user's own. Costs are whole nanodollars, so that sums are exact."""

import sqlite3
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from jcr_ledger.config import ModelPrice
from jcr_ledger.errors import LedgerError
from jcr_ledger.store.signed_schema import claimed_data

# The name under which the user prices responses whose transcript names no model.
UNKNOWN_MODEL = "unknown"
# A cost of more than $100,000 comes from a damaged count, and could overflow a sum.
_MAX_COST = 10**14


class Counts(NamedTuple):
    """Tokens. No two of these overlap."""

    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int


# Dollars for a million tokens of one kind, each with the size of request above which it holds. The first is from -1.
Rate = list[tuple[int, float]]


class Tariff(msgspec.Struct, omit_defaults=True):
    """A rate for each of `Counts`. It holds from a date on, or daily between two times. Both are in UTC."""

    rates: list[Rate]
    since: str = ""
    hours: tuple[str, str] | None = None

    def holds_at(self, timestamp: str) -> bool:
        if self.hours is None:
            return timestamp >= self.since
        (start, end), time = self.hours, timestamp[11:19]
        return start <= time < end if start <= end else not end <= time < start


class Pricing(msgspec.Struct):
    """The prices that a ledger's costs rest on, as its schema event names them."""

    table: str
    # By model, with the numbers as text since an event holds no floats.
    own: dict[str, dict[str, str]] = {}

    @classmethod
    def of(cls, own: dict[str, ModelPrice]) -> "Pricing":
        given = {model.lower(): msgspec.to_builtins(price) for model, price in own.items()}
        return cls(table_version(), {model: {k: repr(v) for k, v in each.items()} for model, each in given.items()})

    @classmethod
    def claimed(cls, db: sqlite3.Connection) -> "Pricing":
        """What the newest schema event says, unproved."""
        return msgspec.convert(claimed_data(db).get("prices", {"table": ""}), cls)


def list_tariffs(model: str) -> list[Tariff]:
    from jcr_ledger.derive.price_table import tariffs_of

    return [Tariff(*each) for each in tariffs_of(model)]


class Prices:
    """`listed` gives a model's list prices, of which later ones take precedence. It is asked once for each model."""

    def __init__(self, pricing: Pricing, listed: Callable[[str], list[Tariff]] = list_tariffs) -> None:
        self.pricing, self._listed = pricing, listed
        self._tariffs = cache(self._find)

    def _find(self, model: str | None) -> list[Tariff]:
        name, own = (model or UNKNOWN_MODEL).lower(), self.pricing.own
        patterns = [each for each in own if each.endswith("*") and name.startswith(each[:-1])]
        if given := own.get(name) or own.get(max(patterns, key=len, default="")):
            write = given.get("cache_write", given["input"])
            rates = {"cache_read": given["input"], "cache_write": write, "cache_write_1h": write, **given}
            return [Tariff([[(-1, float(rates[kind]))] for kind in Counts._fields])]
        return self._listed(model) if model else []

    def cost(self, model: str | None, timestamp: str | None, counts: Counts, is_one_request: bool = True) -> int | None:
        """None if there is no price. A response with no time gets the first price that the model had."""
        if not (tariffs := self._tariffs(model)):
            return None
        tariff = tariffs[0]
        if timestamp and len(tariffs) > 1:
            tariff = next((each for each in reversed(tariffs) if each.holds_at(timestamp)), tariff)
        size = sum(counts) - counts.output if is_one_request else 0
        cost = 0.0
        for count, rate in zip(counts, tariff.rates, strict=True):
            if count:
                cost += count * (rate[0][1] if len(rate) == 1 else [price for above, price in rate if size > above][-1])
        return round(cost * 1000) if cost * 1000 < _MAX_COST else None


@cache
def table_version() -> str:
    """Read from a folder's name, which is a hundred times as quick as loading the package or `importlib.metadata`."""
    spec = find_spec("genai_prices")
    found = sorted(Path(spec.origin).parent.parent.glob("genai_prices-*.dist-info")) if spec and spec.origin else []
    if not found:
        raise LedgerError("The package genai-prices is not installed. Install jcr-ledger again.")
    return found[-1].stem.replace("genai_prices-", "genai-prices ")
