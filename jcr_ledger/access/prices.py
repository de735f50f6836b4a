"""The prices that a writer derives costs from."""

from functools import partial

from jcr_ledger.access.state import read_state, write_state
from jcr_ledger.config import read_config
from jcr_ledger.derive.prices import Prices, Pricing, Tariff, list_tariffs, table_version
from jcr_ledger.places import Places

_NOTE = "prices"
# By the table's version and the model.
_Remembered = dict[str, dict[str, list[Tariff]]]


def todays_prices(places: Places, remember: bool = True) -> Prices:
    return Prices(Pricing.of(read_config(places.config).prices), partial(_listed, places, remember))


def _listed(places: Places, remember: bool, model: str) -> list[Tariff]:
    """Loading the table would double the time of a small import, so it is loaded only for a model that is new."""
    known = (read_state(places, _NOTE, _Remembered) or {}).get(table_version(), {})
    if model not in known:
        known[model] = list_tariffs(model)
        if remember:
            write_state(places, _NOTE, {table_version(): known})
    return known[model]
