"""Erasing sessions, whole or up to a time, together with the copies that other sessions keep of them.

First everything that goes is found, because one session can both lose its own start and hold another's copy.
Then each session is erased once.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from jcr_ledger.erase.eraser import Eraser, Steps, lines_of, snapshots_of, steps_of
from jcr_ledger.erase.period import began_before, last_time
from jcr_ledger.erase.sifting import Sifting, Unwanted
from jcr_ledger.importer.erased_lines import SETTINGS
from jcr_ledger.privacy.repeats import ErasedTexts, strings_in
from jcr_ledger.record.erasure import LINE_TRACES, LineTraces
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.history import History
from jcr_ledger.store.content import checked_text, read_text
from jcr_ledger.store.erased_steps import holders_of
from jcr_ledger.store.erasures import proven_line_traces

_COPIED_FROM = "SELECT DISTINCT copied_from FROM timeline WHERE session_id = ? AND copied_from IS NOT NULL"
_GOES_ITS_OWN_WAY = """
    SELECT 1 FROM timeline
    WHERE session_id = ? AND (intent = 'fork' OR (copied_from IS NULL AND intent IN ('prompt', 'tool_call')))
"""
_FORKS = "SELECT session_id, text FROM events JOIN texts USING (seq) WHERE intent = 'fork'"


@dataclass
class _Loss:
    """What a session loses of its own: everything, or what is older than `before`."""

    before: str = ""
    is_whole: bool = False
    traces: LineTraces = field(default_factory=LineTraces)


def erase_sessions(eraser: Eraser, session_ids: Iterable[str]) -> None:
    plan = Plan(eraser)
    for session_id in session_ids:
        plan.add_session(session_id)
    plan.carry_out()


def erase_before(eraser: Eraser, moment: str) -> None:
    plan = Plan(eraser)
    for session_id in began_before(eraser.db, moment):
        plan.add_start(session_id, moment)
    plan.carry_out()


class Plan:
    def __init__(self, eraser: Eraser) -> None:
        self._eraser, self._db, self._marker = eraser, eraser.db, Marker(eraser.writer.keys.privacy)
        self._losses: dict[str, _Loss] = {}
        # The erased intents under each key that several steps share, and whose history each session holds.
        self._shared: defaultdict[str | None, set[str]] = defaultdict(set)
        self._origins: defaultdict[str, set[str]] = defaultdict(set)

    def add_session(self, session_id: str) -> None:
        history, steps, end = self._read(session_id)
        self._add_whole(history, steps, end, self._originals(session_id))

    def add_again(self, session_id: str, before: str, was_whole: bool) -> None:
        """Repeat an erasure that this copy of the ledger has not seen."""
        history, steps, end = self._read(session_id)
        if not was_whole:
            self.add_start(session_id, before)
        elif end <= before:
            self._add_whole(history, steps, before, self._originals(session_id))
        else:
            self.add_start(session_id, before + "~", self._originals(session_id))

    def _read(self, session_id: str) -> tuple[History, Steps, str]:
        """Also the session's last time."""
        history = self._eraser.history(session_id)
        steps = list(steps_of(history))
        return history, steps, last_time(history, steps)

    def _originals(self, session_id: str) -> set[str]:
        """With nothing of its own, a session is as likely to be the original as the copy, and so has none."""
        is_fork = self._db.execute(_GOES_ITS_OWN_WAY, (session_id,)).fetchone()
        return {row[0] for row in self._db.execute(_COPIED_FROM, (session_id,))} if is_fork else set()

    def add_start(self, session_id: str, moment: str, originals: Set[str] = frozenset()) -> None:
        history, steps, end = self._read(session_id)
        if end < moment:
            self._add_whole(history, steps, end, originals)
            return
        texts, leading = ErasedTexts(self._marker.text), {}
        # With nothing else unwanted, the sieve shows what is old.
        sifting = Sifting(history, Unwanted(moment, ErasedTexts(self._marker.text), {}, summaries=False))
        for each, lines, sifted in sifting.changed_chunks():
            snapshot = each.snapshot
            for number, line in enumerate([lines] if snapshot.is_document else lines.split(b"\n"), snapshot.first_line):
                if number in sifted.gone:
                    texts.add_lines(line)
                    leading[snapshot.source_id] = number
        self._add(history, _Loss(moment), sifting.going_steps(), texts, leading, originals)

    def _add_whole(self, history: History, steps: Steps, end: str, originals: Set[str]) -> None:
        texts = ErasedTexts(self._marker.text)
        for each in snapshots_of(history):
            texts.add_lines(lines_of(history, each))
        leading = {source_id: recorded[-1].snapshot.lines for source_id, recorded in history.sources.items()}
        self._add(history, _Loss(end, is_whole=True), steps, texts, leading, originals)

    def _add(
        self,
        history: History,
        loss: _Loss,
        steps: Steps,
        texts: ErasedTexts,
        leading: dict[str, int],
        originals: Set[str],
    ) -> None:
        for seq, event in steps:
            if event.text_digest and event.intent not in SETTINGS:
                stored = read_text(self._db, seq)
                text = (stored and stored.text) or ""
                for each in strings_in(text.encode()) if event.intent == "tool_call" else [text]:
                    texts.add(each)
                if event.step_key:
                    self.add_copies(history.session_id, event.step_key, event.intent, originals, seq)
        loss.traces = LineTraces(texts.packed(), self._marker.key_id, leading)
        self._losses[history.session_id] = loss

    def add_copies(
        self, origin: str, step_key: str, intent: str, originals: Set[str] = frozenset(), but: int = 0
    ) -> None:
        """Have every other copy of a step go too, unless one of the `originals` keeps it."""
        holders = holders_of(self._db, step_key)
        sessions = {each.session_id for each in holders if each.intent == intent and each.has_text and each.seq != but}
        if sessions & originals:
            self._eraser.erasures.originals |= sessions & originals
        elif sessions or len(holders) > 1:
            self._shared[step_key].add(intent)
            for session_id in sessions - {origin}:
                self._origins[session_id].add(origin)

    def carry_out(self) -> None:
        # Some forks copy nothing at first, and quote their origin only when they are compacted.
        for session_id, origin in self._db.execute(_FORKS).fetchall():
            if origin in self._losses:
                self._origins[session_id].add(origin)
        for session_id in sorted(self._losses.keys() | self._origins.keys()):
            history, loss = self._eraser.history(session_id), self._losses.get(session_id, _Loss())
            if loss.is_whole:
                snapshots = [each for recorded in history.sources.values() for each in recorded]
                is_erased = self._eraser.erase(history, "session", list(steps_of(history)), snapshots, loss.before)
            else:
                is_erased = self._sift(history, loss)
            loss.traces.origins = sorted(self._origins[session_id])
            if is_erased or loss.traces.origins:
                self._eraser.record(LINE_TRACES + session_id, loss.traces)
        erasures = self._eraser.erasures
        erasures.originals -= {session_id for session_id, loss in self._losses.items() if loss.is_whole}

    def _sift(self, history: History, loss: _Loss) -> bool:
        texts, origins = ErasedTexts(self._marker.text), self._origins[history.session_id]
        losses = [self._losses[each] for each in origins if each in self._losses]
        for session_id in (history.session_id, *origins):
            for traces in proven_line_traces(self._db, self._eraser.writer.checkpoint, session_id):
                texts.add_packed(traces.texts)
        for each in (loss, *losses):
            texts.add_packed(each.traces.texts)
        copied_before = max((each.before for each in losses), default="")
        sifting, snapshots = Sifting(history, Unwanted(loss.before, texts, self._shared, copied_before)), []
        for recorded, _, sifted in sifting.changed_chunks():
            text = checked_text(self._db, recorded.seq, recorded.event)
            text.details = [detail for detail in text.details if detail.line not in sifted.gone]
            self._eraser.keep_again(history, recorded, text, sifted.lines)
            snapshots.append(recorded)
        kind = "before" if loss.before else "copies"
        return self._eraser.erase(history, kind, sifting.going_steps(), snapshots, loss.before or None)
