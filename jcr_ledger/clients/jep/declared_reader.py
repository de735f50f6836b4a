"""Declared events, each as one step that says in a sentence what it does.

The `authority` view reads the first four details of each by position: holder, grantor, scope and expiry.
"""

from datetime import UTC, datetime

from jcr_ledger.clients.reader import NoState, ParsedStep, Reader
from jcr_ledger.clients.records import Json, as_json, obj, string, text_of
from jcr_ledger.jep_format.authority import PARENT
from jcr_ledger.jep_format.scopes import EXPIRY, LISTS
from jcr_ledger.record.event import utc_text
from jcr_ledger.record.texts import Detail

_SENTENCES = {
    "J": ("declaration", "{} judged for {}"),
    "D": ("grant", "{} delegated to {}"),
    "V": ("attestation", "{} verified {}"),
    "T": ("revocation", "{} ended the authority of {}, and of all that it delegated to"),
}


def _time(seconds: object) -> str | None:
    try:
        return utc_text(datetime.fromtimestamp(seconds, UTC)) if type(seconds) is int else None
    except (ValueError, OverflowError, OSError):
        return None


def _listed(values: object) -> str:
    return ", ".join(map(text_of, values)) if isinstance(values, list) else text_of(values)


def _pairs(fields: Json) -> str:
    return ", ".join(f"{name}: {value if isinstance(value, str) else as_json(value)}" for name, value in fields.items())


def scope_words(scope: Json) -> str:
    actions, resources = (_listed(scope.get(name)) for name in LISTS)
    until = _time(scope.get(EXPIRY))
    rest = _pairs({name: value for name, value in scope.items() if name not in (*LISTS, EXPIRY)})
    parts = (actions, resources and f"on {resources}", until and f"until {until[:19].replace('T', ' ')} UTC")
    return " ".join(filter(None, (*parts, rest and f"({rest})")))


class RuntimeReader(Reader[NoState]):
    """An archive of jep-runtime's."""

    format = "jep-runtime"
    client = "jep"
    state_type = NoState

    def read(self, record: Json) -> tuple[str, bool]:
        intent, sentence = _SENTENCES[record["event_type"]]
        actor, subject = string(record.get("actor")), string(record.get("subject"))
        scope = obj(record.get("authority_scope"))
        words = scope_words(scope)
        purpose = {
            name: value for name, value in obj(record.get("intent")).items() if name not in (PARENT, "delegatee")
        }
        lines = (
            ": ".join(filter(None, (sentence.format(actor, subject), words))),
            _pairs({**purpose, **obj(record.get("verification_state"))}),
            string(record.get("justification")),
        )
        key = f"declared {self.identity.session} {record.get('event_id')}"
        step = ParsedStep(intent, "declared", "\n".join(filter(None, lines)), key, _time(record.get("timestamp")))
        step.details = [
            Detail("holder", intent, subject),
            Detail("grantor", string(record.get("profile")), actor),
            Detail("scope", words, as_json(scope)),
            Detail("expiry", "", _time(scope.get(EXPIRY))),
        ]
        self.sink.emit(step)
        return intent, True


class DeclaredReader(RuntimeReader):
    """The lines that `create-event` writes into the ledger."""

    format = "declared"
