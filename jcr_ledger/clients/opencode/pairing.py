"""Who allowed a call. opencode never records it, so all rests on who could have been asked, and on time."""

import msgspec

from jcr_ledger.clients.deciders import (
    TOO_SOON,
    TOO_SOON_SECONDS,
    CallFacts,
    Inference,
)
from jcr_ledger.clients.opencode.outcomes import NEVER_RAN, REJECTED
from jcr_ledger.clients.pairing import Pairing
from jcr_ledger.clients.records import Json, string
from jcr_ledger.record.event import StoredEvent

# `opencode run` rejects within about 50 ms, but the first command of a busy process can take far longer.
_RUN_REJECTS_WITHIN, _RUN_NEVER_TAKES = 1.0, 3.0

_UNATTENDED = "`opencode run` started the turn, and asks nobody"


class Signs(msgspec.Struct, omit_defaults=True):
    """The `data` of a step."""

    # Of a prompt: it is in the quotes that `opencode run` puts around one.
    quoted: bool = False
    # Of a result: its session has the rules that `opencode run` starts one with. A person may resume it later.
    run: bool = False
    # Of a result: the milliseconds that the call took, any wait for approval included.
    ms: int | None = None
    # Of a result: an earlier call of the same reply may have been waiting too.
    follows: bool = False

    @classmethod
    def of(cls, step: StoredEvent | None) -> "Signs":
        try:
            return msgspec.json.decode((step and step.data) or "{}", type=cls)
        except msgspec.ValidationError:
            return cls()  # An archive can hold anything.

    def as_data(self) -> Json:
        data: Json = msgspec.to_builtins(self)
        return data


class OpencodePairing(Pairing):
    def task_of(self, arguments: Json) -> str | None:
        return string(arguments.get("prompt")).strip() or None

    def infer_decider(self, call: CallFacts) -> Inference | None:
        if call.result is None or call.result.decided_by:
            return None
        signs, is_quoted, basis = Signs.of(call.result), Signs.of(call.prompt).quoted, call.result.basis
        seconds = None if signs.ms is None else signs.ms / 1000
        if basis == REJECTED:
            return _rejecter(signs, is_quoted, seconds)
        if basis == NEVER_RAN:
            return Inference("automatic", "the call was invalid, so nobody was asked")
        if signs.run and is_quoted:
            return Inference("automatic", _UNATTENDED)
        if call.outcome == "interrupted":
            return None
        if call.step.tool_name in ("question", "plan_enter", "plan_exit") and call.outcome == "ok":
            return Inference("human_or_hook", "a question got an answer")
        if seconds is not None and seconds < TOO_SOON_SECONDS:
            return TOO_SOON
        return None


def _rejecter(signs: Signs, is_quoted: bool, seconds: float | None) -> Inference | None:
    if signs.run and is_quoted:
        return Inference("cannot_ask", _UNATTENDED)
    if seconds is None:
        return None
    if signs.run or is_quoted:
        if seconds < _RUN_REJECTS_WITHIN:
            return Inference("cannot_ask", "it was rejected at once, as `opencode run` does")
        if seconds < _RUN_NEVER_TAKES:
            return None
    elif seconds < TOO_SOON_SECONDS:
        # One rejection by a person rejects every call that is waiting, however briefly.
        return None if signs.follows else Inference("cannot_ask", "it was rejected too soon for a person")
    return Inference("human", "it was rejected after a wait, and `opencode run` rejects at once")
