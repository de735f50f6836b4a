"""Keeping erased lines out of an import, whether the same source brings them again or a fork copies them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any

import msgspec

from jcr_ledger.clients.reader import SHAPE_ERRORS, ParsedStep, Reader, stored_key
from jcr_ledger.importer.erased_lines import LineStep, Sieve, Sifted
from jcr_ledger.privacy.repeats import ErasedTexts
from jcr_ledger.record.erasure import LeftOut
from jcr_ledger.sources.fingerprints import Marker, split_marks
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.erased_steps import ErasedSteps
from jcr_ledger.store.erasures import proven_line_traces


class _Preview(list[ParsedStep]):
    """A sink that records nothing."""

    project: str | None = None

    def __init__(self, marker: Marker) -> None:
        self.mark: Callable[[str], str] = marker.text

    def recall(self, event_id: str) -> None:
        """The event may be one of this very import, which is not signed yet and so cannot be proved."""

    def emit(self, step: ParsedStep) -> str:
        self.append(step)
        return ""

    def hold(self, text: str) -> int:
        return 0

    def held(self, line: int) -> str:
        return ""


class KeepingOut:
    """For one version of a source. A chunk is read twice, to know what it copies before any of it is stored."""

    def __init__(self, history: History, source: Source, is_rewrite: bool, sanitiser: Sanitiser) -> None:
        self._history, self._source, self._marker = history, source, sanitiser.marker
        self._erased = sanitiser.erased_steps
        before = max((erasure.before or "" for erasure in history.erasures), default="")
        ends = [each.ranges[-1][1] for each in history.erasures if each.kind == "session" and each.ranges]
        gone = (each for each in history.sources.get(source.id, ()) if 0 < each.seq <= max(ends)) if ends else ()
        self._sieve = Sieve(
            source.reader,
            source.as_document,
            ErasedTexts(self._marker.text),
            # In a rewrite the session's very last moment is old too. In an append it may be new.
            before=before and before + "~" * is_rewrite,
            starts_old=bool(before) and is_rewrite,
            marks={mark for each in gone for mark in split_marks(each.snapshot.marks)},
        )
        latest = history.latest(source.id)
        self._is_first_version = not is_rewrite and (latest is None or latest.version == 1)
        self._origins: set[str] = set()
        if self._erased:
            for session_id in (history.session_id, *history.erased_origins()):
                self._learn(session_id, self._erased)

    def _learn(self, session_id: str, erased: ErasedSteps) -> None:
        """From now on, look out for what was erased from this session."""
        if session_id in self._origins:
            return
        sieve = self._sieve
        times = [erasure.before for erasure in erased.erasures(session_id) if erasure.before]
        traces = proven_line_traces(erased.db, erased.checkpoint, session_id)
        if not times and not traces:
            return
        self._origins.add(session_id)
        sieve.copied_before = max([sieve.copied_before, *times])
        # Release 0.1.0 kept no digests, and those under a lost privacy key match nothing.
        sieve.lacks_texts |= len(times) > sum(each.key_id == self._marker.key_id for each in traces)
        for each in traces:
            sieve.texts.add_packed(each.texts)
            if self._is_first_version:
                sieve.leading = max(sieve.leading, each.leading.get(self._source.id, 0))
            for origin in each.origins:
                self._learn(origin, erased)

    def sift(self, lines: bytes, first_line: int, marks: Sequence[bytes], resumed: Reader[Any]) -> Sifted:
        """`resumed` is the source's reader, which is about to be given these lines."""
        if self._erased is None:
            return Sifted(lines)
        source, found = self._source, _Preview(self._marker)
        reader = source.reader(source.identity, source.id, resumed.saved_state(), found)
        steps: defaultdict[int | None, list[LineStep]] = defaultdict(list)
        for number, line in enumerate([lines] if source.as_document else BytesIO(lines), first_line):
            for record in reader.parse(line).records:
                with suppress(*SHAPE_ERRORS):
                    reader.read(record)
            steps[number] += [
                self._judged(step, self._erased) for step in found if step.value is not None and step.line is None
            ]
            found.clear()
        return self._sieve.sift(lines, first_line, steps, marks) if self._origins else Sifted(lines)

    def _judged(self, step: ParsedStep, erased: ErasedSteps) -> LineStep:
        origins = erased.origins(stored_key(step.key)) if step.key else {}
        for origin in [step.value or ""] if step.intent == "fork" else origins.values():
            self._learn(origin, erased)
        return LineStep(step.intent, step.value, step.timestamp, origins)

    def note(self, sifted: Sifted) -> dict[str, object]:
        """What the chunk's snapshot event says of other sessions' erasures, for later imports and readings."""
        others = sorted(self._origins - {self._history.session_id})
        left_out = {line for line, _ in sifted.textless} | sifted.gone
        return msgspec.to_builtins(LeftOut(others, len(left_out))) if others else {}
