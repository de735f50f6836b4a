"""Archives, ours and jep-claude-replay's, and that program's session file.

These formats are never detected: `jep/recording.py` verifies a file, and only then names its reader.
Every key holds the session's id, so nothing in a stranger's file can pass for a step of another session.
"""

import msgspec

from jcr_ledger.clients.jep.client import CLIENT
from jcr_ledger.clients.reader import NoState, ParsedStep, Reader, Tokens, UnreadReader, Verdict, remember
from jcr_ledger.clients.records import (
    Json,
    as_arguments,
    as_json,
    identifier,
    integer,
    obj,
    objects,
    string,
    text_of,
    timestamp,
    word,
)
from jcr_ledger.clients.registry import CLIENTS
from jcr_ledger.clients.results import result_step
from jcr_ledger.jep_format.envelope import ours, seal_of
from jcr_ledger.record.texts import Detail
from jcr_ledger.record.vocabulary import DECIDERS, LEDGER_INTENTS, OUTCOMES, RETURNED, VERB_OF_INTENT

# Where an event that came in a pack has its line of texts.jsonl. No hash covers a key that starts so.
TEXT = "_text"

_REMEMBERED = 4096
_DENIALS = ("denied", "permission_denied")
_INTERRUPTIONS = ("cancelled", "canceled", "interrupted", "aborted")


class OriginalReader(UnreadReader):
    """The other members of a pack: kept, but not read."""

    format = "jep-original"
    client = "jep"


class State(msgspec.Struct, omit_defaults=True):
    # The event that we recorded, by a mark of the archive's id for it.
    events: dict[str, str] = {}


def _authorised(step: ParsedStep, scope: object) -> ParsedStep:
    if obj(scope).get("authorized_by") == "Human":
        step.decided_by, step.basis = "human", "authority_scope.authorized_by"
    return step


def _is_plain(fact: object) -> bool:
    return type(fact) is bool or (type(fact) is int and integer(fact) is not None)


def _failure(code: object) -> Verdict:
    if code in _DENIALS:
        # Whoever authorised the call is not the one who refused it.
        return Verdict("denied", "unknown", word(code))
    return Verdict("interrupted" if code in _INTERRUPTIONS else "error")


class ArchiveReader(Reader[State]):
    format = "jep-archive"
    client = "jep"
    state_type = State

    def read(self, record: Json) -> tuple[str, bool]:
        if seal_of(record) is not None:
            return "seal", True
        step = self._our_step(record) if ours(record) else self._their_step(record)
        if step is None:
            return word(record.get("intent")) or "untyped", False
        # How a call's steps add up depends on the client, so our own events keep theirs.
        self.client = client if (client := string(ours(record).get("client"))) in CLIENTS else "jep"  # type: ignore[misc]
        step.timestamp = timestamp(record.get("timestamp"))
        step.key = step.key or self._key(record.get("event_id"))
        parent = self.sink.mark(string(record.get("parent_event_id")))
        if parent_event := self.state.events.get(parent):
            step.parent = parent_event
            remember(self.state.events, parent, parent_event, _REMEMBERED)
        own = self.sink.mark(string(record.get("event_id")) or "unnamed")
        remember(self.state.events, own, self.sink.emit(step), _REMEMBERED)
        return step.intent, True

    def _key(self, name: object) -> str:
        return f"jep {self.identity.session} {name}"

    def _our_step(self, event: Json) -> ParsedStep | None:
        fields, scope, text = ours(event), obj(event.get("authority_scope")), obj(event.get(TEXT))
        intent, outcome, decider = string(event.get("intent")), fields.get("outcome"), scope.get("decided_by")
        if intent not in VERB_OF_INTENT or intent in LEDGER_INTENTS:
            return None
        value = string(text.get("whole") or text.get("text")) if text.keys() & {"whole", "text"} else None
        step = ParsedStep(intent, word(event.get("actor")) or "client", value)
        if intent == "tool_call" and value is not None:
            step.value = as_json(as_arguments(value))
        step.key = self._key(fields["step_key"]) if fields.get("step_key") else None
        step.agent, step.call_id = identifier(fields.get("agent_id")), identifier(fields.get("call_id"))
        step.tool, step.server = identifier(event.get("tool_name")), identifier(fields.get("mcp_server"))
        step.weight, step.exit_code = integer(fields.get("weight")), integer(fields.get("exit_code"))
        step.outcome = outcome if outcome in OUTCOMES else "no_result" if step.weight is not None else None
        step.decided_by, step.basis = decider if decider in DECIDERS else None, identifier(scope.get("basis"))
        step.mode, step.model = identifier(scope.get("permission_mode")), identifier(fields.get("model"))
        step.tokens = Tokens(*(integer(fields.get(f"{kind}_tokens")) for kind in Tokens._fields))
        step.cwd = string(text.get("cwd")) or None
        step.details = [
            Detail(string(kind), string(label), None if value is None else string(value))
            for kind, label, value, _ in text.get("details", ())
        ]
        step.relayed = bool(fields.get("relayed"))
        # A client's rules may rest on these. Text stays out, because an event cannot be erased.
        facts = obj(fields.get("data")).items()
        step.data = {name: fact for name, fact in facts if word(name) and _is_plain(fact)} or None
        return step

    def _their_step(self, event: Json) -> ParsedStep | None:
        verb, tool, words = event.get("verb"), identifier(event.get("tool_name")), text_of(event.get("intent"))
        scope = obj(event.get("authority_scope"))
        if tool and verb == "D":
            # The archive holds no input, and `preview` is how the ledger says that of any call.
            preview = ": ".join(filter(None, (words, text_of(event.get("redacted_input_preview")))))
            call_id = identifier(event.get("event_id"))
            return _authorised(
                ParsedStep("tool_call", "agent", as_json({"preview": preview}), tool=tool, call_id=call_id), scope
            )
        if tool and verb in ("V", "T"):
            state = {"passed": "ok", "failed": "error"}.get(string(event.get("verification_state")), "no_result")
            verdict = Verdict(state) if verb == "V" else _failure(event.get("failure_code"))
            call = event.get("parent_event_id")
            text = text_of(event.get("redacted_output_preview")) or words
            key = self._key(call or event.get("event_id"))
            return result_step(verdict, text, key, None, tool, identifier(call), RETURNED, own=CLIENT.tools.get(tool))
        if verb == "J" and not event.get("parent_event_id") and scope.get("authorized_by") == "Human":
            return ParsedStep("prompt", "human", words)
        return ParsedStep("reasoning" if "reasoning" in scope else "message", "agent", words)


class SessionFileReader(Reader[NoState]):
    """`{session_id, user_prompt, reasoning_checkpoints, tool_calls, final_answer, status}`, with no times."""

    format = "jep-session"
    client = "jep"
    state_type = NoState

    def read(self, record: Json) -> tuple[str, bool]:
        prompt = self._say("prompt", "human", 0, record.get("user_prompt"))
        checkpoints = record.get("reasoning_checkpoints")
        for number, each in enumerate(checkpoints if isinstance(checkpoints, list) else ()):
            self._say("reasoning", "agent", number, obj(each).get("summary", each))
        for number, call in enumerate(objects(record.get("tool_calls")), 1):
            self._call(call, number, prompt)
        self._say("message", "agent", 0, record.get("final_answer"))
        return "session", True

    def _key(self, intent: str, number: int, text: str) -> str:
        return f"jep {self.identity.session} {intent} {number} {self.sink.mark(text)}"

    def _say(self, intent: str, actor: str, number: int, content: object) -> str | None:
        text = text_of(content)
        return self.sink.emit(ParsedStep(intent, actor, text, self._key(intent, number, text))) if text else None

    def _call(self, call: Json, number: int, prompt: str | None) -> None:
        tool, arguments = identifier(call.get("tool_name")) or "unnamed", as_arguments(call.get("input"))
        key, call_id = self._key("call", number, as_json([tool, arguments])), str(number)
        step = ParsedStep("tool_call", "agent", as_json(arguments), key, parent=prompt, tool=tool, call_id=call_id)
        event = self.sink.emit(_authorised(step, call.get("authority_scope")))
        status, code = call.get("status"), call.get("failure_code")
        if status in (*_DENIALS, *_INTERRUPTIONS):
            verdict = _failure(status)
        elif code or call.get("error") or status in ("failed", "error") or call.get("verification_state") == "failed":
            verdict = _failure(code)
        elif "output" in call:
            verdict = Verdict("ok")
        else:
            return
        text = text_of(call.get("error") or call.get("output"))
        self.sink.emit(result_step(verdict, text, key, event, tool, call_id, RETURNED, own=CLIENT.tools.get(tool)))
