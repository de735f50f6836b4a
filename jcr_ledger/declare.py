"""Declared delegation, for people who write their own agents. docs/delegation.md has the rules and an example."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from jcr_ledger.access.writing import writing
from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.jep.declaring import FileLog, LedgerLog, Log
from jcr_ledger.jep.files import verify_file
from jcr_ledger.jep_format.authority import PARENT, Authority
from jcr_ledger.jep_format.declared import Declared, Verb, as_declared, normalised
from jcr_ledger.jep_format.identity import MOCK, Adapter, Identities
from jcr_ledger.jep_format.lines import Json, read_line
from jcr_ledger.jep_format.scopes import malformation
from jcr_ledger.places import Places
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import Keyring, read_keyring
from jcr_ledger.verify.keyring import verify_with

__all__ = ["Adapter", "Declared", "Keyring", "LedgerError", "RefusedError", "Result", "Session"]

Fields = Mapping[str, Any]


class RefusedError(LedgerError):
    """The event would break a rule, so it was not written. `code` names the rule."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(f"Refused ({fault.code}): {fault.detail}. Nothing was written.")
        self.code = fault.code


@dataclass(frozen=True)
class Result:
    valid: bool
    failure_codes: list[str]
    warnings: list[str]


class Session:
    """Writes one session's events to the ledger, or with `archive` to a file that jep-runtime can read."""

    def __init__(
        self,
        session_id: str,
        *,
        archive: str | Path | None = None,
        ledger: str | Path | None = None,
        profile: str = MOCK,
        keyring: str | Path | None = None,
    ) -> None:
        self.session_id, self.profile = session_id, profile
        self._archive = Path(archive) if archive else None
        self._places = Places.find(Path(ledger) if ledger else None)
        self._privacy = load_privacy(self._places.config)
        self._file = FileLog(self._archive, self._privacy) if self._archive else None
        self._keyring = read_keyring(Path(keyring)) if keyring else None
        self._identities = Identities(self._keyring)

    def record(
        self, actor: str, subject: str, scope: Fields | None = None, *, intent: Fields | None = None, why: str = ""
    ) -> Declared:
        """A judgment. With a scope, it is the grant that delegations start from."""
        return self.write("J", actor, subject, scope=scope, intent=intent, why=why)

    def delegate(
        self, actor: str, subject: str, scope: Fields, *, intent: Fields | None = None, why: str = ""
    ) -> Declared:
        """Pass on part of a grant that the actor holds."""
        return self.write("D", actor, subject, scope=scope, intent=intent, why=why)

    def terminate(self, actor: str, subject: str, *, why: str = "") -> Declared:
        """End the subject's authority, and that of everyone it delegated to."""
        return self.write("T", actor, subject, why=why)

    def attest(self, actor: str, subject: str, result: Fields, *, why: str = "") -> Declared:
        """Record what a check of the subject's work found."""
        return self.write("V", actor, subject, result=result, why=why)

    def verify(self) -> Result:
        """Check the whole file or ledger, as `jcr-ledger verify` does."""
        places, keyring = self._places, self._keyring
        report = verify_file(self._archive, places, keyring)[1] if self._archive else verify_with(places, {}, keyring)
        return Result(report.exit_code == 0, report.codes(), report.warnings)

    def write(
        self,
        verb: Verb,
        actor: str,
        subject: str,
        *,
        scope: Fields | None = None,
        intent: Fields | None = None,
        result: Fields | None = None,
        why: str = "",
        agent_id: str | None = None,
        credential: str | None = None,
        after: str | None = None,
    ) -> Declared:
        """Any event. With `after`, it is refused unless that is the hash of the last one."""
        fields: Json = {
            "event_id": str(uuid.uuid4()), "event_type": verb, "actor": actor, "subject": subject,
            "agent_id": agent_id, "session_id": self.session_id, "delegation_chain": [],
            "authority_scope": dict(scope or {}), "intent": dict(intent or {}), "justification": why,
            "previous_event_hash": None, "event_hash": "", "nonce": str(uuid.uuid4()), "timestamp": 0,
            "profile": self.profile, "credential_reference": credential, "verification_state": dict(result or {}),
        }  # fmt: skip
        event = _well_formed(fields)
        with self._log() as log:
            authority = Authority()
            for earlier in log.events:
                authority.add(earlier)
            head = log.events[-1].event_hash if log.events else None
            if after not in (None, head):
                raise RefusedError(Fault("broken_hash_chain", f"the last event's hash is {head}, not {after}"))
            event = replace(_redacted(event, log), previous_event_hash=head, timestamp=int(time.time()))
            event = _linked(event, log, authority) if verb == "D" else event
            event = replace(event, credential_reference=credential or self._identities.issue(event))
            event = replace(event, event_hash=event.own_hash())
            stored = log.as_stored(event)
            for fault in (self._identities.fault(event), *authority.faults(stored), *authority.overreach(stored)):
                if fault:
                    raise RefusedError(fault)
            log.append(event)
        return event

    @contextmanager
    def _log(self) -> Iterator[Log]:
        if self._file:
            with self._file.locked():
                yield self._file
        else:
            with writing(self._places) as writer:
                yield LedgerLog(writer, self._privacy, self.session_id)


def _well_formed(fields: Json) -> Declared:
    try:
        line = read_line(json.dumps(fields).encode())
        if line.code:
            raise ValueError(line.detail)
        event = as_declared(normalised(line.record))
    except (TypeError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"This cannot be an event: {error}.") from None
    if empty := [name for name in ("actor", "subject", "session_id") if not fields[name].strip()]:
        raise InputError(f"This cannot be an event: its {empty[0]} is empty.")
    if why := malformation(event.authority_scope):
        raise InputError(f"This cannot be a scope: {why}.")
    return event


def _redacted(event: Declared, log: Log) -> Declared:
    """Free text is redacted before it is hashed or signed, so that what is kept can be checked again."""
    prose = {name: getattr(event, name) for name in ("intent", "justification", "verification_state")}
    return _well_formed({**event.as_json(), **json.loads(log.redact(msgspec.json.encode(prose)))})


def _linked(event: Declared, log: Log, authority: Authority) -> Declared:
    named = event.intent.get(PARENT)
    parent = authority.by_hash.get(str(named)) if named else authority.parent_for(log.as_stored(event))
    if parent is None:
        return event
    intent = {**event.intent, PARENT: parent.event_hash}
    return replace(event, intent=intent, delegation_chain=[*parent.delegation_chain, parent.event_hash])
