"""The user's choices about privacy, for `hook`. Loading the config file's parser would take it half as long again.

So the choices are noted in the state folder, under a digest of the file that they came from.
"""

# ruff: noqa: PTH107, PTH118

import json
import os
from contextlib import suppress
from hashlib import sha256

from jcr_ledger.folders import PlainPlaces, content_of
from jcr_ledger.privacy import VERSION
from jcr_ledger.privacy.policy import POLICIES, Privacy

_NOTE = "privacy.json"


def current_privacy(places: PlainPlaces) -> Privacy:
    """Raises `LedgerError` if the config file is at fault."""
    note = os.path.join(places.state, _NOTE)
    if not os.path.lexists(places.config):
        # A pattern may spell out what it hides, and so must not outlast the file.
        with suppress(OSError):
            os.remove(note)
        return Privacy()
    digest = _digest_of(places.config)
    with suppress(OSError, ValueError, LookupError, TypeError):
        evidence, patterns = json.loads(content_of(note) or b"")[digest or ""]
        return Privacy(POLICIES[evidence], tuple((kind, source) for kind, source in patterns))
    return _parse_and_note(places.config, digest, note)


def _digest_of(config: str) -> str | None:
    with suppress(OSError):
        return sha256(b"%d %s" % (VERSION, content_of(config) or b"")).hexdigest()
    return None


def _parse_and_note(config: str, digest: str | None, note: str) -> Privacy:
    from pathlib import Path

    from jcr_ledger.sources.settings import load_privacy
    from jcr_ledger.trust.files import write_private

    privacy = load_privacy(Path(config))
    # The file may have been saved while it was being parsed.
    if digest and digest == _digest_of(config):
        with suppress(OSError):
            write_private(Path(note), json.dumps({digest: [privacy.policy.name, privacy.patterns]}).encode())
    return privacy
