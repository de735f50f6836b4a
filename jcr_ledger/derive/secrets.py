"""The secrets that a step holds: what each is called, and the kind of place it stands in.

`views/secrets.sql` weighs the place against what the value looked like.
"""

import re
from collections.abc import Iterator

from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.record import Record
from jcr_ledger.privacy.sightings import Sighting, sightings
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.store.blocks import Row

_HOLDERS = "SELECT DISTINCT seq FROM details WHERE seq BETWEEN ? AND ? AND +kind = 'secret_seen'"
_BY_THE_MODEL = ("tool_call", "message", "reasoning")

# The first that all of a call's files match is the place.
_PLACES_OF_FILES = {
    "test": r"/(?:tests?|__tests__|specs?|e2e|fixtures?|testdata|__mocks__|mocks)/|[._-](?:test|spec)s?\.\w+\Z"
    r"|/test_[^/]*\Z|/conftest\.py\Z|[a-z]Tests?\.\w+\Z|/\.env\.test\Z",
    "example": r"[./_-](?:example|sample|template|dist)(?:\.\w+)?\Z|/README[^/]*\Z"
    r"|/(?:examples?|samples|docs?|node_modules|site-packages|vendor)/",
    "code": r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|exs?|c|h|cpp|vue|svelte|mdx?|rst|html)\Z",
}
_SAMPLE_NAME = re.compile(r"(?i:(?:\A|[_.-])(?:mock|fake|dummy|example|sample|test))(?![a-z])")
_PUBLIC_NAME = re.compile(r"(?i)public|publishable|(?:\A|_)anon_?key|\AVITE_|\AREACT_APP_")


def holders_among(record: Record, steps: list[StoredEvent]) -> set[int]:
    return {seq for (seq,) in record.db.execute(_HOLDERS, (steps[0].seq, steps[-1].seq))}


def secret_rows(record: Record, step: StoredEvent) -> Iterator[Row]:
    """Rows of `summary_secrets`."""
    text = record.text(step)
    seen = sightings(record.whole(step, text) or text.text or "")
    of_call = _place_of_call(record, step)
    placeholders = [detail.value for detail in text.details if detail.kind == "secret_seen" and detail.value]
    for n, placeholder in enumerate(placeholders):
        sighting = seen.get(placeholder, Sighting(None, "other", None))
        yield step.seq, n, _place(step, sighting, of_call), placeholder, sighting.name and record.hide(sighting.name)


def _place(step: StoredEvent, sighting: Sighting, of_call: str | None) -> str:
    of_files = _place_of_files([sighting.file]) if sighting.file else of_call
    if of_files and of_files != "code":
        return of_files
    if sighting.name and _SAMPLE_NAME.search(sighting.name):
        return "example"
    if sighting.name and _PUBLIC_NAME.search(sighting.name):
        return "public"
    if step.intent in _BY_THE_MODEL:
        return "model"
    if step.intent in ("prompt", "command") and sighting.place == "other":
        return "prompt"
    return of_files or sighting.place


def _place_of_call(record: Record, step: StoredEvent) -> str | None:
    """What a call, or the call that a result answers, reads or writes."""
    calls = record.select("event_id = ?", step.parent_event_id) if step.intent == "tool_result" else [step]
    if not calls or (call := calls[0]).intent != "tool_call" or (arguments := record.arguments(call)) is None:
        return None
    action = client_named(call.client).classify(call.tool_name or "", call.mcp_server, arguments)
    if action.kind == "fetch":
        return "public"
    # Relative paths, or a project that lies in a folder named `test` would be all fixtures.
    cwd = record.text(call).cwd
    effects = effects_of(action, cwd)
    return _place_of_files([use.path.removeprefix(cwd or "") for use in (*effects.reads, *effects.changes)])


def _place_of_files(paths: list[str]) -> str | None:
    paths = ["/" + path.replace("\\", "/") for path in paths if not path.startswith("/dev/")]
    matching = (place for place, form in _PLACES_OF_FILES.items() if all(re.search(form, path) for path in paths))
    return next(matching, None) if paths else None
