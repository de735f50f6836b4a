"""Which of Datasette's databases are ledgers, where their pages are, and who may read them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from datasette.utils import tilde_encode
from datasette.utils.asgi import Forbidden

from datasette_plugins.integrity import Integrity
from datasette_plugins.violations import Violations
from jcr_ledger.audit.policy import Policy
from jcr_ledger.derive.schema import all_definitions
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.store.database import reading

if TYPE_CHECKING:
    from datasette.app import Datasette

    from jcr_ledger.team.folder import LedgerHome

PREFIX = "/-/ledger"


@dataclass
class Ledger:
    name: str
    places: Places
    home: str
    policy: Policy | None = None
    # If it is a copy in a team's folder.
    in_team: "LedgerHome | None" = None
    integrity: Integrity = field(init=False)
    # The last event when Datasette's connections got a temporary upgrade, if they did.
    upgraded_at: tuple[int, str] | None = None
    violations: Violations | None = field(init=False)

    def __post_init__(self) -> None:
        self.integrity = Integrity(self.places)
        self.violations = Violations(self.policy) if self.policy else None

    def url(self, *parts: str, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        path = "/".join([self.home, *map(tilde_encode, parts)])
        return f"{path}?{given}" if given else path

    async def may_be_read(self, datasette: "Datasette", actor: Any) -> bool:
        """A page draws on many tables and views at once, so it takes leave to see them all."""
        try:
            await datasette.ensure_permissions(actor, [("view-database", self.name), "view-instance"])
            for name, (kind, _) in all_definitions().items():
                if kind in ("table", "view"):
                    await datasette.ensure_permissions(actor, [("view-table", (self.name, name))])
        except Forbidden:
            return False
        return True


_FOUND: WeakKeyDictionary["Datasette", dict[str, Ledger]] = WeakKeyDictionary()


def ledgers(datasette: "Datasette") -> dict[str, Ledger]:
    """By database name. Unless `register` said otherwise, each is trusted as the command line would trust it."""
    if datasette not in _FOUND:
        paths = {name: Path(db.path).resolve() for name, db in datasette.databases.items() if db.path}
        register(datasette, {name: Places.find(path) for name, path in paths.items() if _is_ledger(path)})
    return _FOUND[datasette]


def register(datasette: "Datasette", places: dict[str, Places], policy: Policy | None = None) -> None:
    """The first ledger's pages are at the prefix, and any other's under its name."""
    homes = [PREFIX, *map(home_of, list(places)[1:])]
    _FOUND[datasette] = {
        name: Ledger(name, places[name], datasette.urls.path(home), policy)
        for name, home in zip(places, homes, strict=False)
    }


def register_more(datasette: "Datasette", ledger: Ledger) -> None:
    # A new dictionary, since another thread may be going through the old one.
    _FOUND[datasette] = {**ledgers(datasette), ledger.name: ledger}


def home_of(name: str) -> str:
    return f"{PREFIX}/in/{tilde_encode(name)}"


def _is_ledger(path: Path) -> bool:
    try:
        with reading(path):
            return True
    except LedgerError:
        return False
