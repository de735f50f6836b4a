"""Evidence policies: how much of a transcript's text the ledger keeps."""

import json

from jcr_ledger.quick_typing import NamedTuple

WHOLE = 256_000
OUTPUT_PREVIEW = 400
SHORT_PREVIEW = 160

# The rest of these is read from the snapshot.
_PREVIEWED = frozenset({"tool_result", "notice", "compaction"})


class Policy(NamedTuple):
    name: str
    text_limit: int
    keeps_lines: bool

    def limit(self, intent: str) -> int:
        return min(self.text_limit, OUTPUT_PREVIEW) if intent in _PREVIEWED else self.text_limit

    def keep(self, intent: str, value: str) -> str | None:
        """What is stored of a value. A call's input stays JSON even when cut, so SQL can always parse it."""
        limit = self.limit(intent)
        if not limit:
            return None
        if len(value) > limit:
            value = value[:limit]
            if intent == "tool_call":
                return json.dumps({"preview": value}, ensure_ascii=False, separators=(",", ":"))
        # SQLite's text functions and its shell stop at a NUL.
        return value.replace("\0", "\N{SYMBOL FOR NULL}")


POLICIES = {
    policy.name: policy
    for policy in (
        Policy("digest-only", 0, keeps_lines=False),
        Policy("digest-preview", SHORT_PREVIEW, keeps_lines=False),
        Policy("redacted", WHOLE, keeps_lines=True),
        Policy("allow-raw", WHOLE, keeps_lines=True),
    )
}


class Privacy(NamedTuple):
    """The user's choices. Under `allow-raw`, `raw_fields` names what stays unredacted; none means everything."""

    policy: Policy = POLICIES["redacted"]
    patterns: tuple[tuple[str, str], ...] = ()
    raw_fields: frozenset[str] = frozenset()
