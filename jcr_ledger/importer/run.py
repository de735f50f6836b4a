"""An import from end to end. This part finds out whether there is anything to do, which usually there is not."""

import gc
import os
import stat
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

from jcr_ledger.clients.registry import reader_versions
from jcr_ledger.importer.report import Report
from jcr_ledger.importer.spooled import spooled
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources.discovery import Candidate, Found, discover
from jcr_ledger.sources.file_cache import CachedFile, FileCache, no_transcript, readers_stamp
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.inputs import Input, Spool
from jcr_ledger.sources.nesting import Nesting
from jcr_ledger.sources.stores import file_stamp
from jcr_ledger.store.writer import Writer

Progress = Callable[[int, int], None]


class OtherFiles(Protocol):
    """Imports files that are no transcripts, such as packs. They come after the transcripts."""

    def accepts(self, file: Input) -> bool: ...

    def take_in(self, writer: Writer, privacy: Privacy, file: Input, report: Report) -> None: ...


# Each version's last snapshot that holds a resume point.
_READ_BY = """
    SELECT session_id, format, reader_version, max(seq) FROM snapshots WHERE purpose <> 'erase'
    GROUP BY source_id, version
"""
# The file cache keeps under this name the stamp of the readers that have last been over the ledger.
_READERS = "the readers"


class Importer:
    """With `places`, the writer's own, each run takes in the spool too, and a large one uses worker processes."""

    def __init__(
        self, writer: Writer, privacy: Privacy, places: Places | None = None, format_name: str | None = None
    ) -> None:
        self._writer, self._privacy, self._places, self._format_name = writer, privacy, places, format_name
        self._seen = FileCache(writer.db, Marker(writer.keys.privacy))
        self._transcripts: list[Input] = []
        self.report = Report()

    def run(
        self, found: Found, progress: Progress = lambda done, total: None, others: OtherFiles | None = None
    ) -> Report:
        self.report.errors += found.errors
        self._catch_up()
        with ExitStack() as stack:
            parts = stack.enter_context(spooled(self._places, self.report)) if self._places else []
            for candidate in found.candidates.values():
                if isinstance(candidate.input.content, Spool):
                    stack.callback(candidate.input.content.close)
            if due := [*filter(self._is_due, found.candidates.values()), *parts]:
                from jcr_ledger.importer.workers import OBJECTS_PER_COLLECTION, workers_for

                stack.callback(gc.set_threshold, *gc.get_threshold())
                gc.set_threshold(OBJECTS_PER_COLLECTION)
                # First, so that they start up while this process loads the rest and identifies the files.
                ledger = self._places.ledger if self._places else None
                workers = stack.enter_context(
                    workers_for(due, self._seen, ledger, self._writer.keys.privacy, self._privacy)
                )
                from jcr_ledger.importer.intake import Intake

                intake = Intake(
                    self._writer, self._privacy, self._seen, self.report, others.accepts if others else None
                )
                self._transcripts += intake.take_in(due, self._format_name, workers, progress)
                if others:
                    self._transcripts += intake.set_aside
                    for file in intake.set_aside:
                        others.take_in(self._writer, self._privacy, file, self.report)
        self._join_strays()
        return self.report

    def next_report(self, found: Found) -> Report | None:
        """After `run`, what another would report if none of the files had changed. None if it would have work to do."""
        if self.report.errors or self.report.refused or self.report.unscrubbed:
            return None
        again = Importer(self._writer, self._privacy, self._places, self._format_name)
        has_strays = any(Nesting(self._writer.db).strays(self._privacy.policy.name))
        return None if has_strays or any(map(again._is_due, found.candidates.values())) else again.report

    def _join_strays(self) -> None:
        if paths := set(Nesting(self._writer.db).strays(self._privacy.policy.name)):
            from jcr_ledger.importer.intake import Intake
            from jcr_ledger.sources.moves import files_at

            found = discover(str(file) for path in sorted(paths) for file in files_at(path))
            # These files were not asked for, so the report has only the sessions that grew.
            report = Report(sessions=self.report.sessions)
            intake = Intake(self._writer, self._privacy, self._seen, report)
            intake.take_in(list(found.candidates.values()), None, None, lambda done, total: None)

    def _catch_up(self) -> None:
        """Read again what older readers have read. Once is enough: a session that lacks lines will never have them."""
        readers, versions = CachedFile(readers_stamp()), reader_versions()
        if self._seen.get(_READERS) == readers:
            return
        rows = self._writer.db.execute(_READ_BY)
        if stale := sorted({session for session, name, version, _ in rows if version < versions.get(name, 0)}):
            # The readers and the redactor take longer to load than it takes to find that nothing is new.
            from jcr_ledger.importer.reread import reread_sessions

            self.report.reread = reread_sessions(self._writer, stale)["changed"]
        self._writer.begin()
        self._seen.put(_READERS, readers)
        self._writer.commit()

    def found_any_in(self, folder: str) -> bool:
        real, inside = Path(folder).resolve(), f"{folder.rstrip(os.sep)}{os.sep}"
        return any(
            found.label.startswith(inside) or (found.path and found.path.is_relative_to(real))
            for found in self._transcripts
        )

    def _is_due(self, candidate: Candidate) -> bool:
        seen = self._seen.get(candidate.input.path) if candidate.input.path else None
        # On some systems a folder has no size.
        is_empty = candidate.stat and not candidate.stat.st_size and not stat.S_ISDIR(candidate.stat.st_mode)
        if is_empty and not candidate.is_named and not (seen and seen.source_id):
            self.report.files["empty"] += 1
            return False
        if not seen or not candidate.stat:
            return True
        if seen == no_transcript(candidate.stat) and not candidate.is_named and not self._format_name:
            self.report.files["skipped"] += 1
            return False
        if seen.stamp != file_stamp(candidate.input.path, candidate.stat):
            return True
        if not candidate.beside:
            self.report.files["unchanged"] += 1
            self._transcripts.append(candidate.input)
        return False
