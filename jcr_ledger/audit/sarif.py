"""Findings as SARIF 2.1.0, with all that GitHub's code scanning requires."""

from hashlib import sha256
from importlib.metadata import version
from urllib.parse import quote

from jcr_ledger.audit.formats import COLUMNS, rows_of
from jcr_ledger.effects.paths import is_windows
from jcr_ledger.effects.repositories import main_checkout
from jcr_ledger.effects.risks.kinds import KINDS
from jcr_ledger.store.queries import Record

_LEVELS = {"violation": "error", "not_checked": "error", "risk": "warning", "unknown": "note"}
_MEANINGS = {
    "violation": "A coding agent broke this rule of the policy, or tried to.",
    "not_checked": "This rule could not be checked, because the text that it needs was erased, hidden or not kept.",
    "unknown": "The transcript does not show enough to tell what a coding agent did.",
}
_HELP = "`jcr-ledger why CALL` shows what led to a call and who allowed it. Each result's message names its call."


def sarif(reports: list[Record], is_complete: bool) -> Record:
    rows = list(rows_of(reports))
    # A rule is described by the gravest kind of finding that it has.
    kinds = {row["rule"]: kind for kind in reversed(_LEVELS) for row in rows if row["kind"] == kind}
    rules = [_rule(name, kind) for name, kind in sorted(kinds.items())]
    run = {
        "tool": {"driver": {"name": "jcr-ledger", "version": version("jcr-ledger"), "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete}],
        "results": list(map(_result, rows)),
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(name: str, kind: str) -> Record:
    risk = KINDS.get(name) if kind == "risk" else None
    meaning = risk.meaning if risk else _MEANINGS.get(kind, _MEANINGS["unknown"])
    return {
        "id": name,
        "shortDescription": {"text": risk.title if risk else name.replace("_", " ").capitalize()},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} {_HELP}"},
        "defaultConfiguration": {"level": _LEVELS[kind]},
    }


def _result(row: Record) -> Record:
    """It points at the project's file where it has one, and then names the transcript's line as related."""
    call = row["call_id"] or row["event_id"]
    ended = f" (outcome: {row['outcome']}; decided by: {row['decided_by']}; call: {call})" if row["outcome"] else ""
    identity = "\n".join(str(row[key]) for key in ("session_id", "rule", "call_id", "timestamp", "detail"))
    digest = sha256(identity.encode()).hexdigest()
    transcript = _location(row["file"] or row["session_id"], row["line"] or 1)
    # A worktree may lie inside the main checkout, and is a whole copy of the repository.
    is_worktree = main_checkout(row["project"] or "") is not None
    file = _inside(row["path"], row["project"] if is_worktree else row["checkout"] or row["project"])
    return {
        "ruleId": row["rule"],
        "level": "note" if row["kind"] == "risk" and row["severity"] == "routine" else _LEVELS[row["kind"]],
        "message": {"text": (row["detail"] or row["rule"]) + ended},
        "locations": [_location(file, 1) if file else transcript],
        "relatedLocations": [{"id": 1, "message": {"text": "The transcript"}, **transcript}] if file else [],
        # GitHub tells alerts apart by the second. Two findings on one line must stay two, so it is no hash of the line.
        "partialFingerprints": {"finding/v1": digest, "primaryLocationLineHash": f"{digest[:16]}:1"},
        "properties": {key: row[key] for key in COLUMNS if row[key] is not None and key not in ("rule", "detail")},
    }


def _inside(path: str | None, project: str | None) -> str | None:
    """The path relative to the top of the checkout, if it names one file there."""
    if not path or not project or "*" in path or "$" in path:
        return None
    path, folder = path.replace("\\", "/"), project.replace("\\", "/").rstrip("/") + "/"
    return path.removeprefix(folder) if path.startswith(folder) else None


def _location(path: str, line: int) -> Record:
    slashed = quote(path.replace("\\", "/"), safe="/:" if is_windows(path) else "/")
    uri = f"file:///{slashed.lstrip('/')}" if path.startswith("/") or is_windows(path) else slashed
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
