"""Reading a ledger's pushed checkpoints, and what follows from them."""

import re
from collections.abc import Iterable, Mapping
from functools import partial

from jcr_ledger.errors import LedgerError
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.manifest import MAX_NOTE, NAME, Push, Segment, checkpoint_name, open_push
from jcr_ledger.remote.storage import Listed, Storage, in_parallel

# All of one ledger's checkpoints together.
MAX_NOTES = 1 << 30

_CHECKPOINT = re.compile(r"checkpoints/([0-9]{10})")


def ledger_names(storage: Storage) -> list[str]:
    """The folders that could be ledgers. Any other is passed over, and its name never used."""
    return sorted(filter(NAME.fullmatch, storage.folders()))


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise LedgerError(
            f"--name {name!r}: use up to 64 letters, digits and . _ @ -, and start with a letter or a digit."
        )
    return name


def read_push(storage: Storage, name: str, number: int) -> Push | None:
    content = storage.read(f"{name}/{checkpoint_name(number)}", MAX_NOTE)
    return None if content is None else open_push(content, number)


def checkpoint_listing(storage: Storage, name: str) -> dict[str, Listed]:
    return {f"checkpoints/{key}": each for key, each in storage.listing(f"{name}/checkpoints").items()}


def count_pushes(listing: Mapping[str, Listed]) -> int:
    sizes = {int(match[1]): each.size for key, each in listing.items() if (match := _CHECKPOINT.fullmatch(key))}
    if missing := next((number for number in range(1, len(sizes) + 1) if number not in sizes), None):
        raise DamagedError("gap", f"{checkpoint_name(missing)} is missing")
    if sum(sizes.values()) > MAX_NOTES:
        raise DamagedError("changed", f"its checkpoints have more than {MAX_NOTES:,} bytes")
    return len(sizes)


def read_pushes(storage: Storage, name: str, first: int, last: int) -> list[Push]:
    """Each follows from the one before it."""
    pushes: list[Push] = []
    for number, push in enumerate(in_parallel(partial(read_push, storage, name), range(first, last + 1)), first):
        if push is None:
            raise DamagedError("gap", f"{checkpoint_name(number)} is missing")
        if pushes:
            check_follows(pushes[-1], push)
        pushes.append(push)
    return pushes


def all_pushes(storage: Storage, name: str) -> list[Push]:
    return read_pushes(storage, name, 1, count_pushes(checkpoint_listing(storage, name)))


def check_follows(earlier: Push, later: Push) -> None:
    was, now = earlier.checkpoint, later.checkpoint
    if later.manifest.previous != earlier.digest or now.origin != was.origin:
        raise DamagedError("fork", f"push {later.number} does not follow from push {earlier.number}")
    # Or whoever can add a push could leave the text as it is, and have a clone send later text to another reader.
    if later.manifest.text != earlier.manifest.text and "text" not in later.manifest.replaced:
        raise DamagedError("changed", f"push {later.number} changes what happens to text, and keeps the old text")
    if now.size < was.size:
        raise DamagedError("rollback", f"push {later.number} has {now.size:,} events, after one of {was.size:,}")


def live_segments(pushes: Iterable[Push], before: Iterable[Segment] = ()) -> list[Segment]:
    """Those that no later push replaced, in the order of their pushes."""
    live = {each.name: each for each in before}
    for push in pushes:
        if replaced := set(push.manifest.replaced):
            live = {name: each for name, each in live.items() if not is_replaced(each, replaced)}
        live.update((each.name, each) for each in push.manifest.segments)
    return list(live.values())


def is_replaced(segment: Segment, folders: set[str]) -> bool:
    return segment.is_text and ("text" in folders or segment.folder in folders)
