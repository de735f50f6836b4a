"""The ledger's own keys as a keyring, for signing what leaves it and for checking what comes back."""

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.record.vocabulary import KEY_CHAIN, OWN_READING
from jcr_ledger.store.database import reading
from jcr_ledger.store.key_events import key_events
from jcr_ledger.store.proofs import newest_checkpoint, proven_chain
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.trust.keys import Keys, public_bytes, signing_keys
from jcr_ledger.trust.pins import read_pin


def signing_keyring(places: Places) -> Keyring:
    return Keyring.of_ledger((), Keys.load(places.trust).signing)


def public_keyring(places: Places) -> Keyring:
    """The present key, and each one that the ledger has had."""
    keys = [public_bytes(key) for key in signing_keys(places.trust)]
    if (pin := read_pin(places)) and pin.checkpoint.size:
        with reading(places.ledger) as db:
            proven = {seq for seq, _ in proven_chain(db, newest_checkpoint(db, pin), KEY_CHAIN, OWN_READING)}
            keys = [event.key.public for event in key_events(db) if event.seq in proven] + keys
    return Keyring.of_ledger(keys)


def own_keys(places: Places) -> Keyring:
    """As many of them as can be had. A lost or broken ledger must not stop the check of a file."""
    try:
        return public_keyring(places)
    except LedgerError:
        return Keyring.of_ledger(map(public_bytes, signing_keys(places.trust)))
