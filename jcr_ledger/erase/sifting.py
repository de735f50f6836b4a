"""Passing the lines that the ledger keeps of a session through the sieve that later imports will use."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from jcr_ledger.clients.registry import format_named
from jcr_ledger.erase.eraser import Steps, lines_of, snapshots_of, steps_of
from jcr_ledger.erase.period import recent_side_files
from jcr_ledger.importer.erased_lines import SETTINGS, LineStep, Sieve, Sifted
from jcr_ledger.privacy.repeats import ErasedTexts
from jcr_ledger.record.event import Event
from jcr_ledger.sources.history import History
from jcr_ledger.store.content import StoredSnapshot, read_text

_Version = tuple[str | None, int | None]


class Unwanted(NamedTuple):
    """What must leave a session. `steps` gives the erased intents by step key."""

    before: str
    texts: ErasedTexts
    steps: Mapping[str | None, Container[str]]
    copied_before: str = ""
    summaries: bool = True


class Sifting:
    def __init__(self, history: History, unwanted: Unwanted) -> None:
        self._history, self._unwanted = history, unwanted
        self._steps = list(steps_of(history))
        self._textless: defaultdict[_Version, set[tuple[int | None, str]]] = defaultdict(set)
        self._by_line: defaultdict[_Version, defaultdict[int | None, list[LineStep]]]
        self._by_line = defaultdict(lambda: defaultdict(list))
        # A hook's log may state no times. The transcript's record of the same call does.
        times = {event.step_key: event.timestamp for _, event in self._steps if event.step_key and event.timestamp}
        self._judged: dict[int, LineStep] = {}
        for seq, event in self._steps:
            if event.text_digest:
                text, time = read_text(history.db, seq), event.timestamp or times.get(event.step_key or "")
                erased = unwanted.steps.get(event.step_key, ())
                step = LineStep(event.intent, text.text if text else None, time, erased)
                self._judged[seq] = step
                self._by_line[event.source_id, event.version][event.line].append(step)

    def changed_chunks(self) -> Iterator[tuple[StoredSnapshot, bytes, Sifted]]:
        """Each with its lines as they stand, and as they should."""
        history, (before, texts, _, copied_before, summaries) = self._history, self._unwanted
        recent = recent_side_files(history, before) if before else set()
        sieves: dict[_Version, Sieve] = {}
        for each in snapshots_of(history):
            snapshot, lines = each.snapshot, lines_of(history, each)
            version = snapshot.source_id, snapshot.version
            if version not in sieves:
                reader, starts_old = (
                    format_named(snapshot.format).reader,
                    bool(before) and snapshot.source_id not in recent,
                )
                is_document = bool(snapshot.is_document)
                sieves[version] = Sieve(
                    reader, is_document, texts, before, starts_old, copied_before, drops_summaries=summaries
                )
            sifted = sieves[version].sift(lines, snapshot.first_line, self._by_line[version])
            self._textless[version] |= sifted.textless
            if sifted.lines != lines:
                yield each, lines, sifted

    def going_steps(self) -> Steps:
        """Call it once all the chunks have been sifted."""
        return [(seq, event) for seq, event in self._steps if self._goes(event, self._judged.get(seq))]

    def _goes(self, event: Event, step: LineStep | None) -> bool:
        if ((step.time if step else event.timestamp) or "~") < self._unwanted.before:
            return True
        if step is None:
            return False
        # Under a policy that keeps no lines, there were none to sift.
        repeats = not step.is_new_action and (step.text or "") in self._unwanted.texts
        is_sifted = (event.line, event.intent) in self._textless[event.source_id, event.version]
        return is_sifted or step.is_copy or (repeats and step.intent not in SETTINGS)
