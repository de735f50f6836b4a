"""What can be wrong with a remote."""

from typing import Literal

from jcr_ledger.errors import LedgerError, TamperedError

# `changed`: an object is not what was signed. `gap`: one is missing. `fork`: another history stands in the place of one
# that was seen. `rollback`: the newest pushes are gone. `vanished`: all of them are.
Damage = Literal["changed", "gap", "fork", "rollback", "vanished"]


class UnreachableError(LedgerError):
    """The remote is down, slow or full, or refuses access. That says nothing about what it holds."""


class RefusedError(UnreachableError):
    """The credentials are good, and do not allow this request."""


class DamagedError(TamperedError):
    """What the remote holds is wrong."""

    def __init__(self, code: Damage, message: str) -> None:
        super().__init__(message, code)
