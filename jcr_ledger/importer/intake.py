"""The reading part of an import: identify the files that are due, have them read, and commit as it goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from jcr_ledger.errors import InputError, NotTranscriptError
from jcr_ledger.importer.planning import rounds, source_of, sources_in
from jcr_ledger.importer.report import Report
from jcr_ledger.importer.tasks import Batch, Done, Job, Message, Task, TaskRunner, unpacked
from jcr_ledger.importer.workers import Workers
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources.discovery import Candidate
from jcr_ledger.sources.file_cache import CachedFile, FileCache, no_transcript
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.identity import identify
from jcr_ledger.sources.inputs import Input
from jcr_ledger.sources.nesting import Nesting
from jcr_ledger.sources.stores import file_stamp, place_in, store_owner
from jcr_ledger.stamps import stamp_of
from jcr_ledger.store.writer import Entry, Writer

COMMIT_SECONDS = 2.0
_WORK_PER_COMMIT = 10
# On a slow disk each commit would put the next further off, and the WAL would grow with the import.
_LONGEST_WAIT_SECONDS = 20.0
# Rows are inserted many at a time, so those of small files wait for company.
SMALL_BATCH = 200
# A long session is derived as it comes, while the writer has its steps in memory and the workers have room to go on.
# Each part may search the steps before it, so the parts of a very long one grow.
STEPS_PER_PART = 3000
_PARTS_PER_DOUBLING = 16
_COUNTED_AS = {
    "diverged": "appended",
    "restored": "appended",
    "rewound": "appended",
    "converted": "unknown",
    "restarted": "unknown",
    "put_back": "unknown",
}


class Intake:
    def __init__(
        self,
        writer: Writer,
        privacy: Privacy,
        seen: FileCache,
        report: Report,
        sets_aside: Callable[[Input], bool] | None = None,
    ) -> None:
        self._writer, self._privacy, self._seen, self._report = writer, privacy, seen, report
        self._marker = Marker(writer.keys.privacy)
        self._waiting: list[Entry] = []
        self._to_derive: set[str] = set()
        # By session, how many events have come, and at how many its next part is derived.
        self._appended: Counter[str] = Counter()
        self._part_ends: dict[str, int] = {}
        self._session_of = cache(_session_of)
        # For each job, its file, and the place and stamp to remember once it is done.
        self._planned: list[tuple[Input, Path | str | None, str]] = []
        # The stamp of each store that has been read with no error so far.
        self._stores: dict[Path | None, CachedFile] = {}
        self._stores_read: list[Input] = []
        self._sets_aside = sets_aside
        # Files that are no transcripts, and that the caller wants.
        self.set_aside: list[Input] = []

    def take_in(
        self,
        due: list[Candidate],
        format_name: str | None,
        workers: Workers | None,
        progress: Callable[[int, int], None],
    ) -> list[Input]:
        """Return the files that were transcripts."""
        jobs: list[Job] = []
        for candidate in due:
            plan = self._plan_store if store_owner(candidate.input.path) else self._plan
            jobs += plan(candidate, format_name)
        nesting = Nesting(self._writer.db, [job.source for job in jobs])
        jobs = [replace(job, source=nesting.joined(job.source)) for job in jobs]
        left = {job.number: job.size for job in jobs}
        done, total = 0, sum(left.values())
        run_here = TaskRunner(self._writer.db, self._writer.keys.privacy, self._privacy).run
        for sessions in rounds(jobs):
            tasks = [Task(each, self._writer.checkpoint) for each in sessions]
            last_jobs = {job.source.identity.session: job.number for each in sessions for job in each}
            here = [task for task in tasks if not workers or not task.can_be_pickled]
            elsewhere = workers.run([task for task in tasks if task.can_be_pickled], run_here) if workers else ()
            messages = chain(elsewhere, chain.from_iterable(map(run_here, here)))
            for message in self._committing(unpacked(messages)):
                if isinstance(message, Batch):
                    self._append(message)
                    advance = min(left[message.job], message.size)
                else:
                    self._finish(message)
                    advance = left[message.job]
                    if last_jobs.get(message.session_id) == message.job:
                        self._to_derive.add(message.session_id)
                left[message.job] -= advance
                progress(done := done + advance, total)
        for store, seen in self._stores.items():
            self._remember(store, seen)
        self._writer.commit()
        return [*(job.input for job in jobs), *self._stores_read]

    def _committing(self, messages: Iterator[Message]) -> Iterator[Message]:
        due = time.monotonic() + COMMIT_SECONDS
        for message in messages:
            yield message
            if (started := time.monotonic()) > due:
                self._commit()
                # A commit rewrites index pages, so it can be slow.
                wait = max(COMMIT_SECONDS, _WORK_PER_COMMIT * (time.monotonic() - started))
                due = time.monotonic() + min(wait, _LONGEST_WAIT_SECONDS)
        self._commit()

    def _plan(self, candidate: Candidate, format_name: str | None) -> list[Job]:
        file, status = candidate.input, candidate.stat
        if candidate.beside and self._session_of(file.path) != self._session_of(candidate.beside):
            return []
        seen = self._seen.get(file.path) if file.path else None
        try:
            source = candidate.source or source_of(self._writer.db, file, seen, format_name, self._marker)
        except NotTranscriptError as error:
            if self._sets_aside and self._sets_aside(file):
                self.set_aside.append(file)
            else:
                self._skip(candidate, str(error), remember=not format_name)
            return []
        except InputError as error:
            self._report.errors.append(str(error))
            return []
        self._planned.append((file, status and file.path, stamp_of(status) if status else ""))
        return [
            Job(
                len(self._planned) - 1,
                file,
                source,
                seen,
                status.st_size if status else 0,
                status and status.st_mtime_ns,
            )
        ]

    def _plan_store(self, candidate: Candidate, format_name: str | None) -> list[Job]:
        """A job for each of the store's sources whose stamp has changed."""
        file, status, jobs = candidate.input, candidate.stat, []
        assert status
        stamp, sources = file_stamp(file.path, status), []
        try:
            for each in sources_in(file):
                sources.append(each)
            self._stores[file.path] = CachedFile(stamp, size=status.st_size)
        except NotTranscriptError as error:
            self._skip(candidate, str(error), remember=True)
            return []
        except InputError as error:
            # The sources before the error are imported. With no stamp kept, each import repeats the error.
            self._report.errors.append(str(error))
        for source, items in sources:
            seen = self._seen.get(place := place_in(file.path, source.id))
            if seen and seen.stamp == items.stamp:
                self._report.files["unchanged"] += 1
            else:
                jobs.append(Job(len(self._planned), file, source, seen, items.size, status.st_mtime_ns, items))
                self._planned.append((file, place, items.stamp))
        self._stores_read.append(file)
        return jobs

    def _skip(self, candidate: Candidate, why: str, remember: bool) -> None:
        if candidate.is_named:
            self._report.errors.append(why)
        else:
            self._report.files["skipped"] += 1
            if candidate.is_likely or store_owner(candidate.input.path):
                self._report.skipped.append(why)
            if remember and candidate.stat:
                self._remember(candidate.input.path, no_transcript(candidate.stat))

    def _remember(self, place: Path | str | None, seen: CachedFile) -> None:
        if place:
            self._writer.begin()
            self._seen.put(place, seen)

    def _insert(self) -> None:
        entries, self._waiting = self._waiting, []
        if entries:
            self._writer.append(entries)
        self._writer.summarise(self._to_derive)
        self._to_derive.clear()

    def _commit(self) -> None:
        self._insert()
        self._writer.commit()

    def _append(self, batch: Batch) -> None:
        self._waiting += batch.entries
        session_id = batch.entries[0].event.session_id
        count = self._appended[session_id] = self._appended[session_id] + len(batch.entries)
        if count >= self._part_ends.get(session_id, STEPS_PER_PART):
            self._part_ends[session_id] = count + max(STEPS_PER_PART, count // _PARTS_PER_DOUBLING)
            self._to_derive.add(session_id)
        if len(self._waiting) >= SMALL_BATCH or batch.size > 1 << 16:
            self._insert()
        self._report.events += len(batch.entries)
        self._report.bytes_read += batch.size

    def _finish(self, done: Done) -> None:
        file, place, stamp = self._planned[done.job]
        report, label = self._report, file.label
        if done.error:
            report.errors.append(done.error)
            self._stores.pop(file.path, None)
        else:
            self._remember(place, CachedFile(stamp, done.source_id, done.size, done.version))
        if done.change != "unchanged" and done.has_steps:
            report.sessions.add(done.session_id)
        if done.change != "unchanged" or not done.error:
            report.files[_COUNTED_AS.get(done.change, done.change)] += 1
        if done.change == "rewritten":
            report.rewritten.append((label, done.session_id, done.removed))
        if done.unfinished_line:
            report.unfinished.append((label, done.unfinished_line))
        report.damaged += [(label, line, cause) for line, cause in done.damage]
        report.unknown.update(done.unknown)


def _session_of(path: Path | None) -> str | None:
    """Two files that cannot be identified do not belong together."""
    try:
        return identify(Input(str(path), path)).identity.session if path else None
    except InputError:
        return str(path)
