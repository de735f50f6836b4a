"""One file's history. It is found by any spelling that `blame` takes, or among the files changed lately."""

import json

from datasette.utils.asgi import Response

from datasette_plugins.paging import Window
from datasette_plugins.visit import Visit
from jcr_ledger.audit.changed_files import CHANGES_SQL, Matches, changes_query, matching_paths
from jcr_ledger.audit.policy import local_spelling
from jcr_ledger.effects.found import is_known
from jcr_ledger.effects.paths import is_absolute
from jcr_ledger.privacy.people import as_stored
from jcr_ledger.store.queries import Record, records

_PAGE, _LISTED = 100, 50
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
    return visit.render(
        "file.html",
        title=text,
        text=text,
        path=chosen[0] if chosen else text,
        changes=changes[:_PAGE],
        window=Window(skip, _PAGE, len(changes[:_PAGE]), has_more=len(changes) > _PAGE),
        others=list_files(visit, [path for path in paths if path not in chosen], _LISTED),
    )
