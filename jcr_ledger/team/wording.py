"""What the terminal, Markdown and the team page all say of a team's ledgers."""

from collections.abc import Sequence

from jcr_ledger.plurals import count_of
from jcr_ledger.team.folder import Collection, Difference, LedgerState

VERDICTS = {
    "verified": "verified",
    "unchecked": "not checked",
    "changed": "changed",
    "gap": "has a gap",
    "fork": "forked",
    "rollback": "rolled back",
    "vanished": "vanished",
}


def standing(states: Sequence[LedgerState], collection: Collection) -> str:
    counts = {
        "verified": sum(each.verdict == "verified" for each in states),
        "damaged": sum(each.is_damaged for each in states),
        "not checked": sum(each.verdict == "unchecked" for each in states),
    }
    silent = sum(each.is_silent(collection) for each in states)
    said = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    return f"{count_of(len(states), 'ledger')}{said and ': '}{said}" + (f" ({silent:,} silent)" if silent else "")


def difference(found: Difference) -> str:
    return f"their copies of session {found.session_id[:80]} do not agree. Each is shown, and shared steps count once."


def problem(state: LedgerState) -> str:
    kept = "What was verified before still counts" if state.key else "None of it is in the views"
    return f"{state.problem}. {kept}." if state.is_damaged else f"{state.problem}."
