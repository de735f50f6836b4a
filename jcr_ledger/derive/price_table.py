"""List prices from the table that comes with genai-prices. It is slow to load, and nothing is downloaded."""

from contextlib import suppress
from decimal import Decimal

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

_Rate = list[tuple[int, float]]
# For each kind of token, the table's price for it and those that stand in if it has none.
_KEYS = (
    ("input_mtok",),
    ("output_mtok",),
    ("cache_read_mtok", "input_mtok"),
    ("cache_write_mtok", "input_mtok"),
    ("cache_write_1h_mtok", "cache_write_mtok", "input_mtok"),
)
# Makers of which the table does not know every model by its name alone.
_MAKERS = ("openai", "zai", "minimax")


def tariffs_of(model: str) -> list[tuple[list[_Rate], str, tuple[str, str] | None]]:
    """The fields of each `Tariff`. There are none for a model without a price for its input and its output."""
    if (found := _look_up(model)) is None:
        return []
    periods = found.prices if isinstance(found.prices, list) else [types.ConditionalPrice(prices=found.prices)]
    tariffs = []
    for period in periods:
        listed, when = vars(period.prices), period.constraint
        prices = [next((listed[key] for key in keys if listed.get(key) is not None), None) for keys in _KEYS]
        if None in prices:
            return []
        since = when.start_date.isoformat() if isinstance(when, types.StartDateConstraint) else ""
        hours = None
        if isinstance(when, types.TimeOfDateConstraint):
            hours = f"{when.start_time:%H:%M:%S}", f"{when.end_time:%H:%M:%S}"
        tariffs.append(([_rate(price) for price in prices if price is not None], since, hours))
    return tariffs


def _look_up(model: str) -> types.ModelInfo | None:
    """Gateways put a provider before the name, as in `anthropic/claude-…`, and Bedrock a region and a maker."""
    prefix, _, name = model.rpartition("/")
    places = [(model, None), (name, prefix.rpartition("/")[2] or None), (name, None)]
    places += [(name, "aws")] if "anthropic." in name else [(name, maker) for maker in _MAKERS]
    for reference, provider in places:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(reference, None, provider, None)[1]
    return None


def _rate(price: Decimal | types.TieredPrices) -> _Rate:
    if isinstance(price, types.TieredPrices):
        return [(-1, float(price.base)), *((tier.start, float(tier.price)) for tier in price.tiers)]
    return [(-1, float(price))]
