"""`verify --remote`: the pushed checkpoints, which no key or pin on the machine can undo."""

from contextlib import suppress
from dataclasses import dataclass, field

from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.remote import settings
from jcr_ledger.remote.errors import DamagedError, RefusedError, UnreachableError
from jcr_ledger.remote.manifest import Push, Segment, checkpoint_name
from jcr_ledger.remote.pushes import count_pushes, ledger_names, live_segments, read_push, read_pushes
from jcr_ledger.remote.storage import Storage, in_parallel
from jcr_ledger.store.database import reading
from jcr_ledger.store.key_events import key_events
from jcr_ledger.verify.report import Finding


@dataclass
class Anchor:
    # The pushed checkpoints, by the name to report each under, and the newest push under each ledger name.
    notes: dict[str, str] = field(default_factory=dict)
    newest: dict[str, Push] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # Segments that are missing, which says nothing against the ledger. Under a name that was given up, only a warning.
    gaps: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fail(self, code: str, detail: str) -> None:
        self.findings.append(Finding("signature", code, detail))


def read_anchor(places: Places, address: str, name: str | None) -> Anchor:
    """With no `name`, each that the ledger was pushed under counts, since a forger could choose a new one."""
    known = settings.remembered_at(places, address)
    storage, anchor, origin = Storage(address, known.connection if known else None), Anchor(), _origin(places)
    if name:
        names = [name]
    else:
        origins = dict(in_parallel(lambda each: (each, _origin_at(storage, each)), ledger_names(storage)))
        own = {each for each in origins if origin and origins[each] == origin}
        names = sorted(own | {known.name} if known else own)
        if not names and (unread := [each for each in origins.values() if isinstance(each, LedgerError)]):
            raise unread[0]
        if not names and not any(origins.values()):
            raise LedgerError(f"{address} holds no ledger. Run `jcr-ledger push {address}` first.")
        if not names:
            anchor.fail("not_pushed", f"{address} holds other ledgers, and not this one: it is new, or was replaced")
    for each in names:
        try:
            missing = _add(anchor, storage, each, known.number if known and known.name == each else 0)
            # An erasure that is pushed meanwhile deletes text which the checkpoints listed before it still name.
            if missing and (missing := _add(anchor, storage, each, anchor.newest[each].number)):
                gap = _describe_gap(each, missing)
                if known and known.name != each and not name:
                    anchor.warnings.append(f"{gap}. The ledger is now pushed as {known.name}")
                else:
                    way_on = "--resend" if all(segment.is_text for segment in missing) else "--name NEW-NAME"
                    detail = f"{gap}. Run `jcr-ledger push {address} {way_on}`"
                    anchor.gaps.append(Finding("evidence", "remote_incomplete", detail))
        except DamagedError as error:
            anchor.fail("remote_damaged", f"{each} at {address}: {error}")
    return anchor


def _describe_gap(name: str, missing: list[Segment]) -> str:
    return f"{name} lacks {count_of(len(missing), 'segment')}, such as {missing[0].name}, so it cannot be cloned whole"


def _add(anchor: Anchor, storage: Storage, name: str, made_here: int) -> list[Segment]:
    """Return the segments that are missing or cut short."""
    listing = storage.listing(name)
    if (count := count_pushes(listing)) < made_here:
        raise DamagedError("rollback", f"it has {count:,} of the {made_here:,} pushes that were made")
    if not count:
        raise LedgerError(f"{storage.address} holds no ledger named {name}.")
    pushes = read_pushes(storage, name, 1, count)
    anchor.notes.update((f"{name}/{checkpoint_name(push.number)}", push.note) for push in pushes)
    anchor.newest[name] = pushes[-1]
    return [each for each in live_segments(pushes) if each.name not in listing or listing[each.name].size < each.size]


def _origin(places: Places) -> str | None:
    """What the ledger claims. If it cannot be read, `verify` will say so."""
    with suppress(LedgerError), reading(places.ledger) as db:
        return next((each.key.name for each in key_events(db)), None)
    return None


def _origin_at(storage: Storage, name: str) -> str | LedgerError | None:
    """Or why it is not ours to read: a teammate's ledger may be closed to us, or be of a later format."""
    try:
        first = read_push(storage, name, 1)
    except TamperedError:
        return None
    except LedgerError as error:
        # A request that merely failed could hide an earlier name of this ledger.
        if isinstance(error, UnreachableError) and not isinstance(error, RefusedError):
            raise
        return error
    return first.checkpoint.origin if first else None
