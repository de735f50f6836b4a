"""The user's choices about privacy, from the config file."""

import re
from pathlib import Path

from jcr_ledger.config import read_config
from jcr_ledger.errors import LedgerError
from jcr_ledger.privacy.policy import POLICIES, Privacy

_KIND = re.compile(r"[a-z0-9-]{1,40}")


def load_privacy(path: Path) -> Privacy:
    config = read_config(path)
    if config.evidence not in POLICIES or config.evidence == "allow-raw":
        raise LedgerError(f"{path}: evidence is {config.evidence!r}; expected digest-only, digest-preview or redacted")
    given = config.redaction.patterns
    patterns = tuple(given.items() if isinstance(given, dict) else (("custom", pattern) for pattern in given))
    for kind, pattern in patterns:
        if fault := _fault_in(kind, pattern):
            raise LedgerError(f"{path}: pattern {kind!r}: {fault}")
    return Privacy(POLICIES[config.evidence], patterns)


def _fault_in(kind: str, pattern: str) -> str | None:
    from jcr_ledger.privacy.own_patterns import compile_pattern  # RE2 is slow to load, and most users have none.

    if not _KIND.fullmatch(kind):
        return "its name may hold only lower-case letters, digits and dashes."
    if "\b" in pattern:
        return "in double quotes \\b is a backspace. Use single quotes."
    try:
        compile_pattern(pattern)
    except ValueError as error:
        return f"{error}. Patterns are in RE2's syntax."
    return None
