"""Erasing one value wherever it occurs, and keeping it out from then on."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from urllib.parse import quote, quote_plus

from jcr_ledger.derive.schema import TEXT_COLUMNS
from jcr_ledger.erase.eraser import Eraser
from jcr_ledger.erase.replacing import Replacement
from jcr_ledger.errors import InputError
from jcr_ledger.privacy.erased import ErasedValues, Trace, spellings
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Detail
from jcr_ledger.record.vocabulary import ERASURE_CHAIN, SOURCE_CHAIN
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.erasures import ErasedValue

SHORTEST_VALUE = 4
# Fewer of a value's characters than this could end a preview by chance.
_SHORTEST_START = 6
_SHORTEST_ENCODED = 12
_PLACEHOLDER = re.compile(r"\[[\w:-]+\]")
_IDENTIFIERS = ("session_id", "agent_id", "tool_name", "mcp_server", "call_id", "model", "basis", "permission_mode")

_CHUNKS = "SELECT s.session_id, seq, e.output_digest FROM chunks JOIN snapshots s USING (seq) JOIN events e USING (seq)"
_ONLY_PREVIEWS = "SELECT DISTINCT session_id FROM snapshots WHERE policy = 'digest-preview'"


class _Values:
    """Replaces every erased value. `known` are the spellings of one that the user has just given."""

    looks_at_every_step = True

    def __init__(self, values: ErasedValues, known: Iterable[bytes]) -> None:
        self._values = values
        self._starts = tuple({each[:length] for each in known for length in range(_SHORTEST_START, len(each))})

    def applies_to(self, snapshot: Snapshot) -> bool:
        return True

    def replace(self, lines: bytes, first_line: int) -> tuple[bytes, list[Detail]]:
        return self._values.hide(lines), []

    def starts_at_end_of(self, preview: str) -> bool:
        return preview.encode().endswith(self._starts)


def _encodings(value: str) -> set[bytes]:
    """The value as it stands in a URL, and in base64 wherever in the encoded text it begins."""
    data = value.encode()
    found = {quote(data).encode(), quote(data, safe="").encode(), quote_plus(data).encode(), b64encode(data)}
    for skipped in range(3):
        # The characters at either end depend on the value's neighbours, so only whole groups of three bytes count.
        groups = data[skipped:]
        found.add(b64encode(groups[: len(groups) // 3 * 3]))
    return {each for each in found if len(each) >= _SHORTEST_ENCODED}


def erase_value(eraser: Eraser, value: str, privacy: Privacy) -> None:
    if len(value) < SHORTEST_VALUE:
        raise InputError(f"A value needs at least {SHORTEST_VALUE} characters: a shorter one occurs everywhere.")
    sanitiser = Sanitiser.for_writer(eraser.writer, Privacy(patterns=privacy.patterns))
    wanted = spellings(value) | _encodings(value)
    # The ledger may hold what redaction left of the value. A bare placeholder is none of it.
    if not _PLACEHOLDER.fullmatch(redacted := sanitiser.redactor.redact_text(value)):
        wanted |= spellings(redacted)
    _keep_out(eraser, sanitiser, map(sanitiser.erased_values.trace_of, sorted(wanted)))
    replacer = _Values(sanitiser.erased_values, wanted)
    any_spelling = re.compile(b"|".join(map(re.escape, sorted(wanted, key=len, reverse=True))))

    def count(data: bytes) -> int:
        return len(any_spelling.findall(data)) if any(each in data for each in wanted) else 0

    for session_id, holders in _sessions_to_look_at(eraser, count):
        if not Replacement(eraser, session_id, replacer, holders).carry_out(sanitiser):
            raise InputError("The value is part of the transcripts' own structure, and cannot be erased from it.")
    holds = " OR ".join(f"instr({column}, :value)" for column in _IDENTIFIERS)
    sql = f"SELECT count(*) FROM events WHERE {holds}"
    (eraser.erasures.in_identifiers,) = eraser.db.execute(sql, {"value": value}).fetchone()


def erase_traced_values(eraser: Eraser, traces: Iterable[Trace]) -> None:
    """Erase values of which only the traces are known."""
    sanitiser = Sanitiser.for_writer(eraser.writer, Privacy())
    values = sanitiser.erased_values
    _keep_out(eraser, sanitiser, traces)
    for session_id, holders in _sessions_to_look_at(eraser, lambda data: values.hide(data) != data):
        Replacement(eraser, session_id, _Values(values, ()), holders).carry_out(sanitiser)


def _keep_out(eraser: Eraser, sanitiser: Sanitiser, traces: Iterable[Trace]) -> None:
    if new := [trace for trace in traces if trace not in sanitiser.erased_values.traces]:
        sanitiser.erased_values.traces += new
        eraser.record(ERASURE_CHAIN, ErasedValue(new))


def _sessions_to_look_at(eraser: Eraser, count: Callable[[bytes], int]) -> list[tuple[str, set[int]]]:
    """Those that hold a value, each with the steps that do, and those whose previews may end in the middle of one."""
    db = eraser.db
    sessions: dict[str, set[int]] = {row[0]: set() for row in db.execute(_ONLY_PREVIEWS)}
    for session_id, seq, digest in db.execute(_CHUNKS):
        if found := count(checked_lines(db, seq, digest)):
            eraser.erasures.occurrences += found
            sessions.setdefault(session_id, set())
    for table, columns in {"texts": ["text", "cwd"], "details": ["value"], **TEXT_COLUMNS}.items():
        text = " || char(10) || ".join(f"coalesce({column}, '')" for column in columns)
        if table == "summary_repositories":
            for session_id, data in db.execute(f"SELECT session_id, CAST({text} AS BLOB) FROM {table}"):
                if count(data):
                    sessions.setdefault(session_id, set())
            continue
        rows = db.execute(f"SELECT seq, CAST({text} AS BLOB) FROM {table}")
        for seq in [seq for seq, data in rows if count(data)]:
            for (chain,) in db.execute("SELECT session_id FROM events WHERE seq = ?", (seq,)):
                sessions.setdefault(chain.removeprefix(SOURCE_CHAIN), set()).add(seq)
    return sorted(sessions.items())
