"""What is said of a team's ledgers, in the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from jcr_ledger.cli.options import refuse_ledger_with_team
from jcr_ledger.cli.terminal import MINUTE, local_time, note, print_labelled, print_more
from jcr_ledger.plurals import count_of
from jcr_ledger.team import wording
from jcr_ledger.team.extras import require
from jcr_ledger.team.folder import Collection, Difference, LedgerState, TeamFolder

if TYPE_CHECKING:
    from jcr_ledger.team.views import Snapshot

_NAMED = 10


def snapshot_of(folder: Path, ledger: Path | None, extra: str = "team") -> "Snapshot":
    refuse_ledger_with_team(ledger)
    require(extra)
    from jcr_ledger.team.views import Snapshot

    snapshot = Snapshot(TeamFolder(folder))
    if snapshot.missing and not snapshot.is_empty:
        note(f"Left out for want of tables, until the next `collect`: {named(snapshot.missing)}.")
    return snapshot


def note_damage(snapshot: "Snapshot") -> None:
    if failing := [each.ledger for each in snapshot.states if each.verdict != "verified"]:
        note(f"Not verified at the last `collect`: {named(failing)}. The view `ledgers` says why.")


def named(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def warnings(
    states: Sequence[LedgerState], collection: Collection, differences: Sequence[Difference]
) -> Iterator[tuple[str, str, str, str]]:
    """A label, the ledger, what is said of it and a colour. The damaged come first."""
    for each in sorted(states, key=lambda each: not each.is_damaged):
        if each.is_damaged:
            yield "Damaged", each.ledger, f"{each.verdict}: {wording.problem(each)}", "red"
        elif each.verdict == "unchecked":
            yield "Unchecked", each.ledger, wording.problem(each), "red"
    for found in differences:
        yield "Differs", named(found.ledgers), wording.difference(found), "yellow"
    for each in states:
        if each.is_silent(collection):
            last, days = local_time(each.pushed_at, MINUTE), count_of(collection.silent_days, "day")
            yield "Silent", each.ledger, f"no push for over {days}, since {last}.", "yellow"


def print_warnings(
    states: Sequence[LedgerState], collection: Collection, differences: Sequence[Difference], limit: int | None = None
) -> int:
    """Return how many lines that took."""
    found = list(warnings(states, collection, differences))
    for label, ledger, said, colour in found[:limit]:
        print_labelled(label, f"{ledger}: {said}", colour)
    print_more(len(found) - len(found[:limit]), "--all", indent="")
    return len(found[: limit and limit + 1])
