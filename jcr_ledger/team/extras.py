"""The libraries that only a team needs, which are not installed unless asked for."""

from importlib.util import find_spec

from jcr_ledger.errors import LedgerError

_MODULES = {"team": ("duckdb", "pyarrow"), "spark": ("pyspark", "duckdb", "pyarrow")}


def require(extra: str) -> None:
    if missing := [name for name in _MODULES[extra] if not find_spec(name)]:
        raise LedgerError(
            f"This needs {' and '.join(missing)}. Install jcr-ledger with its `{extra}` extra: "
            f"in its source folder, `pip install '.[{extra}]'`, which gives jcr-ledger[{extra}]."
        )
