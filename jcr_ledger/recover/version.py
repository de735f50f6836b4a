"""A file's content as it is handed to the user, with every reason why it may not be exact."""

from dataclasses import dataclass
from itertools import groupby

from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.draft import GAP, Doubt, Draft, Source
from jcr_ledger.recover.placeholders import Placeholders


@dataclass(frozen=True)
class Version:
    path: str
    # None if nothing is known.
    content: str | None = None
    doubts: tuple[Doubt, ...] = ()
    sources: tuple[Source, ...] = ()
    # The call that took this content away, where the last known one was asked for.
    lost_to: RecordedCall | None = None

    @property
    def is_exact(self) -> bool:
        return self.content is not None and not self.doubts

    @property
    def encoded(self) -> bytes:
        return (self.content or "").encode(errors="replace")

    @property
    def line_count(self) -> int | None:
        return None if self.content is None else len(self.encoded.splitlines())

    @property
    def session_ids(self) -> list[str]:
        """Those that it was built from."""
        return list(dict.fromkeys(source.call.session_id for source in self.sources if source.call))

    @property
    def last_call(self) -> RecordedCall | None:
        return next((source.call for source in reversed(self.sources) if source.call), None)


def finished(path: str, draft: Draft, placeholders: Placeholders) -> Version:
    if draft.text is None:
        return Version(path, None, draft.doubts)
    lines, doubts = draft.text.split("\n"), list(draft.doubts)
    if gaps := _runs([number for number, line in enumerate(lines, 1) if GAP in line]):
        doubts.insert(0, Doubt("partial", "no call showed these lines, so they are left out", None, gaps))
    if not draft.has_end:
        doubts.insert(0, Doubt("partial", "only a part was read, and the file may go on"))
    content = placeholders.with_names("\n".join(line for line in lines if GAP not in line))
    if left := _runs(placeholders.lines_left(content)):
        doubts.append(Doubt("placeholder", "a placeholder stands for what was redacted", None, left))
    if replaced := _runs(placeholders.lines_with(content, "\N{REPLACEMENT CHARACTER}")):
        doubts.append(Doubt("bytes", "bytes that are not UTF-8 may have been replaced", None, replaced))
    return Version(path, content, tuple(dict.fromkeys(doubts)), draft.sources)


def _runs(numbers: list[int]) -> tuple[tuple[int, int], ...]:
    """The first and last of each run of consecutive numbers."""
    groups = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    return tuple((run[0], run[-1]) for run in groups)
