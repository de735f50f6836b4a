"""The secrets that a step holds: what each is called, and the kind of place it stands in.

`views/secrets.sql` weighs the place against what the value looked like.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.record import Record
from jcr_ledger.effects.asking import asking_words
from jcr_ledger.effects.found import Effects
from jcr_ledger.effects.risks.databases import logs_in_elsewhere
from jcr_ledger.privacy.mentions import LOCAL_HOST, Mention, mentions, name_in
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.store.blocks import Row

_HOLDERS = "SELECT DISTINCT seq FROM details WHERE seq BETWEEN ? AND ? AND +kind = 'secret_seen'"
# Room for the lines that a client puts before a command's output.
_START = 300
_BY_THE_MODEL = ("tool_call", "message", "reasoning")

# The first that all of a call's files match is the place.
_PLACES_OF_FILES = {
    "test": r"/(?:tests?|__tests__|specs?|e2e|fixtures?|testdata|__mocks__|mocks)/|[._-](?:test|spec)s?\.\w+\Z"
    r"|/test_[^/]*\Z|/conftest\.py\Z|[a-z]Tests?\.\w+\Z|/\.env\.test\Z",
    "example": r"[./_-](?:example|sample|template|dist)(?:\.\w+)?\Z|/README[^/]*\Z"
    r"|/(?:examples?|samples|docs?|node_modules|site-packages|vendor)/",
    "code": r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|exs?|c|h|cpp|vue|svelte|mdx?|rst|html)\Z",
}
_SAMPLE_NAME = re.compile(r"(?i:(?:\A|[_.-])(?:mock|fake|dummy|example|sample))(?![a-z])")
# A provider's key for a test account is a real one.
_TEST_NAME = re.compile(r"(?i:(?:\A|[_.-])test)(?![a-z])")
_PUBLIC_NAME = re.compile(r"(?i)public|publishable|(?:\A|_)anon_?key|\AVITE_|\AREACT_APP_")
# Bundlers put variables with such a prefix into the page. A provider's secret key is then all the more urgent.
_SECRET_KEY = re.compile(r"(?i)secret|password|service_role")
_KEY_FILE = re.compile(r"(?:/|\s)(?!pub)([\w.-]{1,70}\.key)(?![\w.])")
_MAY_BE_PUBLIC = ("[secret:", "[jwt:", "[google-key:")


class _Circumstances(NamedTuple):
    """What is known of a call, or of the call that a result answers."""

    # The kind of place that it reads or writes.
    place: str | None = None
    # The secret that its command or its file is named for.
    name: str | None = None
    # Whether it only talks to another host. A model cannot make up the password for that.
    logs_in: bool = False
    # Whether it asks for that secret, and is not just given one, as `docker run -e DB_PASSWORD` is.
    asks: bool = False


def holders_among(record: Record, steps: list[StoredEvent]) -> set[int]:
    return {seq for (seq,) in record.db.execute(_HOLDERS, (steps[0].seq, steps[-1].seq))}


def secret_rows(record: Record, step: StoredEvent) -> Iterator[Row]:
    """Rows of `summary_secrets`."""
    text = record.text(step)
    whole = record.whole(step, text) or text.text or ""
    seen, call = mentions(whole), _call_of(record, step)
    placeholders = [detail.value for detail in text.details if detail.kind == "secret_seen" and detail.value]
    for n, placeholder in enumerate(placeholders):
        mention = seen.get(placeholder, Mention(None, "other", None))
        is_alone = re.search(rf"(?m)^\W*(?:1\W+)?{re.escape(placeholder)}\s*$", whole[:_START])
        if is_alone and step.intent == "tool_result" and placeholder.startswith("[secret:") and not mention.name:
            mention = Mention(call.name, "setting" if call.asks else "other" if call.name else "bare", None)
        place = _place(step, placeholder, mention, call)
        yield step.seq, n, place, placeholder, mention.name and record.hide(mention.name)


def _place(step: StoredEvent, placeholder: str, mention: Mention, call: _Circumstances) -> str:
    of_files = _place_of_files([mention.file]) if mention.file else call.place
    if of_files and of_files != "code":
        return of_files
    name, has_no_shape = mention.name or "", placeholder.startswith("[secret:")
    if _SAMPLE_NAME.search(name) or (has_no_shape and _TEST_NAME.search(name)):
        return "example"
    if _PUBLIC_NAME.search(name) and placeholder.startswith(_MAY_BE_PUBLIC) and not _SECRET_KEY.search(name):
        return "public"
    if step.intent in _BY_THE_MODEL and not call.logs_in:
        return "model"
    if step.intent in ("prompt", "command") and mention.place == "other":
        return "prompt"
    return of_files or mention.place


def _call_of(record: Record, step: StoredEvent) -> _Circumstances:
    calls = record.select("event_id = ?", step.parent_event_id) if step.intent == "tool_result" else [step]
    if not calls or (call := calls[0]).intent != "tool_call" or (arguments := record.arguments(call)) is None:
        return _Circumstances()
    action = client_named(call.client).classify(call.tool_name or "", call.mcp_server, arguments)
    if action.kind == "fetch":
        return _Circumstances("public")
    # Relative paths, or a project that lies in a folder named `test` would be all fixtures.
    cwd = record.text(call).cwd
    effects = effects_of(action, cwd)
    paths = [use.path.removeprefix(cwd or "") for use in (*effects.reads, *effects.changes)]
    asked = _secret_named_in(asking_words(effects) if action.command else " ".join(paths))
    name = asked or name_in(action.command or "")
    return _Circumstances(_place_of_files(paths), name, _logs_in(effects), asks=asked is not None)


def _secret_named_in(words: str) -> str | None:
    key_file = _KEY_FILE.search(words)
    return key_file[1] if key_file else name_in(words)


def _logs_in(effects: Effects) -> bool:
    hosts = (request.host for request in effects.requests if request.host)
    is_remote = any(not LOCAL_HOST.fullmatch(host) for host in hosts) or any(map(logs_in_elsewhere, effects.runs))
    # A command that also sets something up, here or there, may well choose a new password for it.
    sets_up = effects.changes or any(run.elsewhere for run in effects.runs)
    return is_remote and not sets_up


def _place_of_files(paths: list[str]) -> str | None:
    paths = ["/" + path.replace("\\", "/") for path in paths if not path.startswith("/dev/")]
    matching = (place for place, form in _PLACES_OF_FILES.items() if all(re.search(form, path) for path in paths))
    return next(matching, None) if paths else None
