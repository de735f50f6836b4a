"""Codex's hooks: where they are set, and how to know its payloads."""

import os

from jcr_ledger.clients.hook_payloads import TIMEOUTS, Hooks, transcript_parts
from jcr_ledger.quick_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path


def codex_home() -> "Path":
    from pathlib import Path

    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()


def _sent(payload: dict[str, Any]) -> bool:
    """A session that is not saved has no transcript, and then only its turns show whose it is."""
    name = transcript_parts(payload)[-1]
    is_in_a_turn = "turn_id" in payload and "prompt_id" not in payload and name != f"{payload['session_id']}.jsonl"
    return name.startswith("rollout-") or is_in_a_turn


HOOKS = Hooks(
    format="codex-hooks",
    file=lambda: codex_home() / "hooks.json",
    timeouts=TIMEOUTS,
    sent=_sent,
    advice="Codex runs a new hook only once you have reviewed and trusted it there.",
)
