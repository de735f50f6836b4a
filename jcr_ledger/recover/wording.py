"""A version in words and as JSON, for the terminal and the File page alike."""

from collections import Counter
from typing import Any

from jcr_ledger.plurals import count_of
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.draft import Doubt
from jcr_ledger.recover.version import Version

_SOURCES = {
    "write": "a write", "read": "a read", "original": "the original in a result",
    "result": "a result", "copy": "a copy or move", "hash": "the hash that git printed",
}  # fmt: skip
_COUNTED = {"edit": "edit", "append": "append", "partial read": "partial read"}
MADE_BY = {
    "original": "found", "read": "read", "write": "written", "append": "appended", "edit": "edited",
    "copy": "copied here", "delete": "deleted", "discard": "discarded", "unknown": "changed",
}  # fmt: skip


def built_from(version: Version) -> str:
    """Such as `commit 9c41d07b and 3 edits`."""
    counts = Counter(source.how for source in version.sources)
    commits = (each.commit[:8] + "^" * each.commit.endswith("^") for each in version.sources if each.commit)
    names = _SOURCES | {"git": f"commit {next(commits, '')}"}
    parts = [
        count_of(count, _COUNTED[how]) if how in _COUNTED else names.get(how, "a part of a result")
        for how, count in counts.items()
    ]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def doubt_text(doubt: Doubt) -> str:
    runs = [str(first) if first == last else f"{first}-{last}" for first, last in doubt.lines]
    if runs:
        is_one = len(runs) == 1 and "-" not in runs[0]
        return f"{'line' if is_one else 'lines'} {', '.join(runs[:8])}{', …' if runs[8:] else ''}: {doubt.why}"
    return f"{doubt.why} (call {doubt.call.name})" if doubt.call else doubt.why


def call_json(call: RecordedCall | None) -> dict[str, Any]:
    fields = ("session_id", "agent_id", "call_id", "event_id", "tool", "time")
    return {name: (getattr(call, name) or None) if call else None for name in fields}


def version_json(version: Version) -> dict[str, Any]:
    return {
        "path": version.path,
        "content": version.content,
        "exact": version.is_exact,
        "doubts": [
            {"kind": each.kind, "why": each.why, "lines": each.lines, **call_json(each.call)} for each in version.doubts
        ],
        "built_from": [{"how": each.how, "commit": each.commit, **call_json(each.call)} for each in version.sources],
        "lost_to": call_json(version.lost_to) if version.lost_to else None,
    }
