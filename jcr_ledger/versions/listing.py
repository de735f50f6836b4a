"""A session's versions, each with what happened to its file."""

from typing import Any

from jcr_ledger.plurals import count_of
from jcr_ledger.sources.ancestry import Ancestry
from jcr_ledger.versions.diff import compare, tally
from jcr_ledger.versions.housekeeping import housekeeping
from jcr_ledger.versions.sides import side_of_state
from jcr_ledger.versions.states import State, previous

_NO_REWRITE = {
    "unknown": "read anew: without the earlier privacy key, a change cannot be told",
    "restarted": "read anew: today's reader cannot go on where the earlier one stopped",
    "converted": "saved again with other line endings",
    "put_back": "put back by `restore`",
    "diverged": "a copy that grew apart",
}
_EXCUSES = {"restored": "; nothing is missing now", "rewound": "; the client says that it rewound"}


def version_rows(states: list[State]) -> list[dict[str, Any]]:
    before = previous(states)
    return [_row(state, before.get(state.number)) for state in states]


def _row(state: State, before: State | None) -> dict[str, Any]:
    snapshot, habit = state.snapshot, None
    if before is None:
        happened = "first seen" if snapshot.version == 1 else "a copy that grew apart"
    elif snapshot.version == before.snapshot.version:
        happened = f"{count_of(snapshot.lines - before.snapshot.lines, 'line')} appended"
    elif (change := Ancestry(state.history, snapshot.source_id).change(snapshot.version)) in _NO_REWRITE:
        happened = _NO_REWRITE[change]
    else:
        diff = compare(side_of_state(before), side_of_state(state))
        habit = housekeeping(diff)
        happened = f"rewritten: {tally(diff.counts()) or 'line endings only'}" + (f"; like {habit}" if habit else "")
        happened += _EXCUSES.get(change, "")
    if before and before.path and state.path and before.path != state.path and not state.is_spooled:
        happened += ", in a new place"
    shown = ("fingerprint", "lines", "bytes_read", "change", "version", "source_id", "agent_id", "format", "policy")
    return {
        "number": state.number,
        **{name: getattr(snapshot, name) for name in shown},
        "imported_at": state.imported_at,
        "path": state.path,
        "what_happened": happened,
        "housekeeping": habit,
    }
