"""What a session itself shows of its repository. The `session_repositories` view adds what other sessions show."""

from jcr_ledger.clients.records import as_json
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.calls import PairedCall
from jcr_ledger.derive.record import Record
from jcr_ledger.effects.paths import base_name
from jcr_ledger.effects.repositories import (
    Checkout,
    checkout_in_output,
    folders_around,
    main_checkout,
    remote_name,
    short_name,
)
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import CHECKOUT
from jcr_ledger.store.blocks import Row

_TELLING_COMMANDS = ("git remote", "git push", "git worktree list", "remote.origin.url")
_SEEN_ON_DISK = f"""seq IN (
    SELECT s.seq FROM snapshots s CROSS JOIN details d ON d.seq = s.seq
    WHERE s.session_id = ? AND +d.kind = '{CHECKOUT}' AND d.label = 'folder' AND d.value = ?
) ORDER BY seq LIMIT 1"""


def shows_checkout(record: Record, call: PairedCall) -> bool:
    """Whether a shell call's output says which repository it ran in."""
    text, result = call.input.text.text or "", call.ending.result
    is_telling = any(map(text.__contains__, _TELLING_COMMANDS))
    return bool(is_telling and result and _printed(record, call.given, result))


def _printed(record: Record, call: StoredEvent, result: StoredEvent) -> Checkout | None:
    text = record.text(call)
    action = client_named(call.client).classify(call.tool_name, call.mcp_server, record.arguments(call, text) or {})
    if not action.command or action.folder not in (None, text.cwd):
        return None
    return checkout_in_output(action.command, record.text(result).text or "")


def repository_rows(record: Record, folder_seq: int | None, telling_calls: list[tuple[int, int]]) -> list[Row]:
    """The row of `summary_repositories`. `telling_calls` has the inputs and results that passed `shows_checkout`."""
    step = record.at([folder_seq])[0] if folder_seq else None
    if not step or not (project := record.text(step).text):
        return []
    folder = project.rstrip("/\\") or project
    stated = client_named(step.client).git_facts(record.kept_record(step, line=1), record.kept_record(step))
    on_disk, printed = _on_disk(record, step, project), _first_printed(record, folder, telling_calls)
    # What the client noted at the time comes first, since the folder may hold another repository by now.
    remote = remote_name(stated.remote or "") or on_disk.remote or printed.remote
    main = on_disk.main or printed.main or main_checkout(folder)
    name = remote or main or folder
    top = on_disk.top or next((each for each in folders_around(folder) if short_name(each) == short_name(name)), None)
    top = top or main_checkout(folder) or folder
    around = [top] if on_disk.top else folders_around(top)
    in_git = bool(remote or main or stated.in_git)
    texts = (top, base_name(name), remote or on_disk.main, as_json([*([main] if main else []), *around]))
    return [(step.session_id, int(in_git), *(each and record.hide(each) for each in texts))]


def _on_disk(record: Record, step: StoredEvent, project: str) -> Checkout:
    snapshots = record.select(_SEEN_ON_DISK, step.session_id, project)
    facts = {d.label: d.value for each in snapshots for d in record.text(each).details if d.kind == CHECKOUT}
    return Checkout(*map(facts.get, Checkout._fields))


def _first_printed(record: Record, folder: str, telling_calls: list[tuple[int, int]]) -> Checkout:
    main = remote = None
    for call, result in ((record.at([call])[0], record.at([result])[0]) for call, result in telling_calls):
        if record.text(call).cwd == folder and (printed := _printed(record, call, result)):
            main, remote = main or printed.main, remote or printed.remote
    return Checkout(None, main, remote)
