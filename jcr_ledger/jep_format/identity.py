"""Binding a declared event to its actor. An event's `profile` names the adapter, and any doubt is a failure."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from jcr_ledger.errors import LedgerError
from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import ED25519, Keyring

ENTRY_POINT = "jcr_ledger.identity"
MOCK, KEYED = "mock", "ed25519"


class Adapter(Protocol):
    """An entry point names a callable that takes the keyring, or None, and returns one of these."""

    def issue(self, event: Declared) -> str | None:
        """A credential reference for an event that is being written without one."""

    def resolve(self, event: Declared) -> str | None:
        """Whom the event's credential reference stands for, or None if it stands for nobody."""


class MockAdapter:
    """Takes everyone at their word. It proves nothing."""

    _PREFIX = "jep-ref:mock:"

    def __init__(self, keyring: Keyring | None) -> None:
        pass

    def issue(self, event: Declared) -> str | None:
        return None

    def resolve(self, event: Declared) -> str | None:
        reference = event.credential_reference
        if reference is None:
            return event.actor
        return reference.removeprefix(self._PREFIX) if reference.startswith(self._PREFIX) else None


class KeyringAdapter:
    """The reference is a signature over the event by the key whose kid is the actor, so it fits no other event."""

    _PREFIX = "jep-ref:ed25519:"

    def __init__(self, keyring: Keyring | None) -> None:
        if keyring is None:
            raise LedgerError("it needs a keyring. Add --keyring")
        self._keyring = keyring

    def issue(self, event: Declared) -> str | None:
        if event.actor not in self._keyring.ed25519_seeds:
            raise LedgerError(f"the keyring holds no Ed25519 secret whose kid is {event.actor!r}")
        return self._PREFIX + self._keyring.sign(event.credential_bytes(), ED25519, event.actor)["value"]

    def resolve(self, event: Declared) -> str | None:
        before, _, value = (event.credential_reference or "").partition(self._PREFIX)
        signature = {"alg": ED25519, "kid": event.actor, "value": value}
        return None if before or self._keyring.fault(event.credential_bytes(), signature) else event.actor


_BUILT_IN: dict[str, Callable[[Keyring | None], Adapter]] = {MOCK: MockAdapter, KEYED: KeyringAdapter}


class Identities:
    """An adapter is someone else's code, so whatever it raises is caught, and counts against the event."""

    def __init__(self, keyring: Keyring | None) -> None:
        from importlib.metadata import entry_points

        self._keyring = keyring
        self._adapters: dict[str, Adapter] = {}
        self._installed = {point.name: point for point in entry_points(group=ENTRY_POINT)}

    def can_check(self, profile: str) -> bool:
        return self._keyring is not None if profile == KEYED else self._knows(profile)

    def _knows(self, profile: str) -> bool:
        return profile in _BUILT_IN or profile in self._installed

    def _adapter(self, profile: str) -> Adapter:
        if not self._knows(profile):
            raise LedgerError("no adapter is installed for it")
        if profile not in self._adapters:
            self._adapters[profile] = (_BUILT_IN.get(profile) or self._installed[profile].load())(self._keyring)
        return self._adapters[profile]

    def issue(self, event: Declared) -> str | None:
        try:
            return self._adapter(event.profile).issue(event)
        except Exception as error:
            raise LedgerError(f"Profile {event.profile!r} cannot vouch for {event.actor}: {error}.") from error

    def fault(self, event: Declared) -> Fault | None:
        fault = partial(Fault, event_id=event.event_id)
        try:
            identity = self._adapter(event.profile).resolve(event)
        except Exception as error:
            code = "identity_lookup_failed" if self._knows(event.profile) else "unknown_profile"
            code = "missing_keyring" if event.profile == KEYED and not self._keyring else code
            return fault(code, f"profile {event.profile!r}: {error}")
        if identity is None:
            return fault("invalid_credential", f"profile {event.profile!r} rejects its credential")
        if identity != event.actor:
            return fault("identity_mismatch", f"its credential is for {identity}, not {event.actor}")
        return None
