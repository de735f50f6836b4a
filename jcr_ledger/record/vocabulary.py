"""The fixed words that events are made of."""

# The event format is part of every event's hash, so it stays as it is when the ledger around the events changes.
EVENT_FORMAT = 1
LEDGER_FORMAT = 2

EVENT_TYPES = {"J": "judgment", "D": "delegation", "V": "verification", "T": "termination"}

VERB_OF_INTENT = {
    "prompt": "J",
    "command": "J",
    "message": "J",
    "reasoning": "J",
    "notice": "J",
    "mode_change": "J",
    "compaction": "J",
    "folder": "J",
    "title": "J",
    "fork": "J",
    "usage": "J",
    "declaration": "J",
    "dismissal": "J",
    "tool_call": "D",
    "agent_start": "D",
    "agent_task": "D",
    "grant": "D",
    "key": "D",
    "trust": "D",
    "tool_result": "V",
    "snapshot": "V",
    "audit": "V",
    "schema": "V",
    "derivation": "V",
    "redaction": "V",
    "attestation": "V",
    "interruption": "T",
    "turn_end": "T",
    "revocation": "T",
    "removal": "T",
    "reinstatement": "V",
    "erasure": "T",
}

# Only the ledger records these, so no source may claim one.
LEDGER_INTENTS = frozenset(
    {
        "key",
        "trust",
        "snapshot",
        "audit",
        "schema",
        "derivation",
        "removal",
        "reinstatement",
        "erasure",
        "redaction",
        "dismissal",
    }
)

OUTCOMES = ("ok", "error", "denied", "interrupted", "no_result")
DECIDERS = ("human", "rule", "mode", "hook", "sandbox", "cannot_ask", "automatic", "human_or_hook", "unknown")

# In the `data` of a `usage` step: how many of its `cache_write_tokens` are kept for an hour, at a higher price.
LONG_CACHE_WRITES = "cache_write_1h_tokens"

# A call can have several results. The one of the highest weight is its outcome.
RUNNING, RETURNED, SETTLED = 0, 1, 2

# The ledger's own chains. A transcript's session id never holds a colon, so it cannot pose as one.
KEY_CHAIN = "ledger:keys"
AUDIT_CHAIN = "ledger:audits"
DISMISSAL_CHAIN = "ledger:dismissals"
ERASURE_CHAIN = "ledger:erasures"
SCHEMA_CHAIN = "ledger:schema"
SOURCE_CHAIN = "ledger:sources:"
DERIVED_CHAIN = "ledger:derived:"
OWN_READING = 0
FIRST_READING = 1


def verb_for(intent: str, outcome: str | None) -> str:
    """A result that was refused or cut short ends the call rather than verifying it."""
    return "T" if outcome in ("denied", "interrupted") else VERB_OF_INTENT[intent]
