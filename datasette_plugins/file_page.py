"""One file's history. It is found by any spelling that `blame` takes, or among the files changed lately."""

import json
import re

from datasette.utils.asgi import NotFound, Response

from datasette_plugins.paging import Window
from datasette_plugins.visit import Visit
from jcr_ledger.audit.changed_files import CHANGES_SQL, Matches, changes_query, matching_paths
from jcr_ledger.audit.policy import local_spelling
from jcr_ledger.effects.found import is_known
from jcr_ledger.effects.paths import base_name, is_absolute
from jcr_ledger.errors import TamperedError
from jcr_ledger.git.repository import current_repository
from jcr_ledger.privacy.people import as_stored
from jcr_ledger.recover import wording
from jcr_ledger.recover.calls import END
from jcr_ledger.recover.committed import Committed
from jcr_ledger.recover.history import History, Recovery
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.store.queries import Record, records
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import session_checker

_PAGE, _LISTED, _VERSIONS = 100, 50, 20
_FILES = """
    SELECT path, count(*) AS changes, count(DISTINCT session_id) AS sessions, max(started_at) AS latest
    FROM file_changes WHERE {chosen}
    GROUP BY path ORDER BY latest DESC, path LIMIT :limit OFFSET :skip
"""
_NAMED = _FILES.format(chosen="path IN (SELECT value FROM json_each(:paths))")
_LATELY = _FILES.format(chosen="outcome = 'ok' AND session_id IN (SELECT session_id FROM recent_sessions)")


def find_paths(visit: Visit, text: str) -> Matches:
    return matching_paths(visit.db, text, local_spelling(visit.ledger.places))


def list_files(visit: Visit, paths: list[str], limit: int, skip: int = 0) -> list[Record]:
    """The most lately changed of these files, each with how often it was."""
    return records(visit.db, _NAMED, {"paths": json.dumps(paths), "limit": limit, "skip": skip})


def file(visit: Visit) -> Response:
    text, skip = visit.args.get("path", ""), visit.number("skip", 0)
    if not text.strip():
        lately = visit.query("Files changed lately", _LATELY, limit=_LISTED, skip=0)
        return visit.render("files.html", title="Files", files=[each for each in lately if is_known(each["path"])])
    paths, above = find_paths(visit, text)
    # A whole path means that file, even if it is also a folder or a command's glob took it in.
    is_whole = is_absolute(text) or "exact" in visit.args
    named = [path for path in paths if is_whole and path in (text, as_stored(text))][:1]
    if len(paths) > 1 and not named:
        files = list_files(visit, paths, _LISTED, skip)
        visit.cite("Changes to these files", CHANGES_SQL, **changes_query(paths[:_LISTED], limit=_PAGE))
        window = Window(skip, _LISTED, len(files), len(paths))
        return visit.render("files.html", title=text, text=text, files=files, window=window)
    chosen = named or paths
    values = changes_query(chosen, above, limit=_PAGE + 1, skip=skip)
    changes = visit.query("Changes to this file", CHANGES_SQL, **values)
    reasons, history = Reasons(visit.db), _history(visit, chosen[0] if chosen else as_stored(text))
    older = visit.number("older", 0)
    end = max(len(history.calls) - older, 0)
    until = history.calls[end].moment if history.calls[end:] else END
    return visit.render(
        "file.html",
        title=text,
        text=text,
        path=chosen[0] if chosen else text,
        changes=[each | {"reason": reasons.line(each["event_id"], 300)} for each in changes[:_PAGE]],
        versions=list(history.versions(until, _VERSIONS))[::-1],
        older=older + _VERSIONS if end > _VERSIONS else None,
        wording=wording,
        window=Window(skip, _PAGE, len(changes[:_PAGE]), has_more=len(changes) > _PAGE),
        others=list_files(visit, [path for path in paths if path not in chosen], _LISTED),
    )


def download(visit: Visit) -> Response:
    """The file as it was just `before` a call, or `after` it."""
    history = _history(visit, visit.args.get("path", ""))
    named = visit.args.get("before") or visit.args.get("after")
    call = next((each for each in history.calls if each.event_id == named), None)
    version = call and history.at((call.time, call.seq + ("before" not in visit.args)))
    if not version or version.content is None:
        raise NotFound("No content of this file is known at that call.")
    checks = map(session_checker(visit.db, read_pin(visit.ledger.places)), version.session_ids)
    if fault := next((check.finding for check in checks if check.finding), None):
        raise TamperedError(f"A session is broken, so the file was not recovered: {fault.detail}.")
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", base_name(version.path))[-100:]
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return Response(version.encoded, headers=headers, content_type="application/octet-stream")


def _history(visit: Visit, path: str) -> History:
    """Git's part comes from the repository that the server was started in."""
    repository, redact = current_repository(), local_spelling(visit.ledger.places).redact
    return Recovery(visit.db, Committed(visit.db, repository, redact) if repository else None).history(path)
