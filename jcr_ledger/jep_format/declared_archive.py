"""The layers of a file of declared events. Its chain runs through the whole file, across sessions."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from jcr_ledger.jep_format.archive import CHANGED, NO_SEAL, UNCHAINED
from jcr_ledger.jep_format.authority import Authority
from jcr_ledger.jep_format.declared import Declared, as_declared
from jcr_ledger.jep_format.identity import MOCK, Identities
from jcr_ledger.jep_format.lines import Line
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.trust.findings import Fault, describe
from jcr_ledger.trust.keyring import Keyring

LAYERS = {
    "basic": "each event has its fields and its hash",
    "chain": "no event is missing, repeated or out of order",
    "authority": "scopes only narrow, and ended authority is not used",
    "identity": "each credential resolves to its actor",
}
MOCK_WARNING = "The mock profile takes each actor at its word, and proves nothing about who wrote an event"

Numbered = list[tuple[int, Declared]]


def readable(lines: Sequence[Line]) -> tuple[Numbered, list[Fault]]:
    """The well-formed events, and the faults of the `basic` layer."""
    events, faults = [], []
    for number, _, record, code, detail in lines:
        event_id = str(record["event_id"]) if record and "event_id" in record else None
        fault = partial(Fault, event_id=event_id, line=number)
        if code:
            faults.append(fault(code, detail))
        if record is None:
            continue
        try:
            event = as_declared(record)
        except msgspec.ValidationError as error:
            code = "missing_required_field" if "missing required" in str(error) else "malformed_event"
            faults.append(fault(code, str(error)))
            continue
        events.append((number, event))
        if event.event_hash != event.own_hash():
            faults.append(fault(*CHANGED))
        if not event.nonce:
            faults.append(fault("missing_required_field", "its nonce is empty"))
    return events, faults


def check_declared(lines: Sequence[Line], keyring: Keyring | None, is_lone: bool = False) -> FileReport:
    """A lone event has no chain or parent at hand, so those layers are not checked."""
    events, faults = readable(lines)
    report = FileReport("declared event" if is_lone else "declared archive", layers=dict(LAYERS), events=len(lines))
    report.run("basic", faults)
    report.run("identity", _identities(events, keyring))
    if not is_lone:
        report.run("chain", _chain(events))
        report.run("authority", _authority(events, report.warnings))
        report.warnings.append(NO_SEAL)
    if any(event.profile == MOCK for _, event in events):
        report.warnings.append(MOCK_WARNING)
    return report


def _chain(events: Numbered) -> Iterator[Fault]:
    head = None
    seen: dict[str, set[str]] = {"event_id": set(), "event_hash": set(), "nonce": set()}
    for number, event in events:
        fault = partial(Fault, event_id=event.event_id, line=number)
        if event.previous_event_hash != head:
            yield fault(*UNCHAINED)
        head = event.event_hash
        for name, values in seen.items():
            if getattr(event, name) in values:
                yield fault(f"duplicate_{name}", f"an earlier event has the same {name}")
            values.add(getattr(event, name))


def _authority(events: Numbered, warnings: list[str]) -> Iterator[Fault]:
    authority = Authority()
    for number, event in events:
        yield from (fault._replace(line=number) for fault in authority.faults(event))
        warnings += (f"jep-runtime allows this, and we would not: {describe(f)}" for f in authority.overreach(event))
        authority.add(event)


def _identities(events: Numbered, keyring: Keyring | None) -> Iterator[Fault]:
    identities = Identities(keyring)
    for number, event in events:
        # Otherwise anyone could swap each signature for the mock profile, and hash the chain again.
        if keyring and event.profile == MOCK:
            detail = "a keyring was given, and it has the mock profile"
            yield Fault("missing_signature", detail, event_id=event.event_id, line=number)
        elif fault := identities.fault(event):
            yield fault._replace(line=number)
