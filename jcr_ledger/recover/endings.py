"""Signs of CRLF and of a byte order mark, which some clients hide when they show a file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from jcr_ledger.effects.paths import base_name, is_windows, resolve
from jcr_ledger.recover.calls import CALL_COLUMNS, Calls, Moment, RecordedCall
from jcr_ledger.recover.committed import Committed
from jcr_ledger.recover.editing import BOM, uses_crlf, with_crlf
from jcr_ledger.recover.project_files import ending_of, start_on_disk
from jcr_ledger.sources.moves import likely_path

_USUALLY_CRLF = re.compile(r"(?i)\A/mnt/[a-z]/|\.(?:bat|cmd|ps[dm]?1|reg|sln|\w+proj|vbs?|resx|xaml|csv|eml|ics)\Z")
_TELLING = f"""
    SELECT {CALL_COLUMNS}
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN summary_calls c ON c.seq = e.seq CROSS JOIN texts t ON t.seq = c.result_seq
    WHERE s.session_id = ? AND c.action <> 'edit' AND (
      instr(t.text, '-rw') OR instr(t.text, ' bytes)') OR instr(t.text, 'CRLF') OR instr(t.text, 'w/crlf')
      OR instr(t.text, 'BOM') OR instr(t.text, char(13)) OR instr((SELECT text FROM texts WHERE seq = e.seq), 'wc -c')
    ) LIMIT 60
"""
# As `file`, `git add` and `git ls-files --eol` say it.
_SAYS_CRLF = re.compile(
    r"^(\S+): .*with CRLF line|'([^'\n]+)', CRLF will be|CRLF will be replaced by LF in (\S+)\.$|w/crlf .*\t(.+)", re.M
)
_SAYS_BOM = re.compile(r"^(\S+): .*UTF-8 \(with BOM\)", re.M)
# As `ls -l`, `wc -c` and a client's list of a folder give it.
_SIZE = re.compile(
    r"^(?:-[\w-]{9}\S* +\d+ +\S+ +\S+ +(\d+) .* | *(\d+) )(?P<name>\S+)$|^(?P<listed>.+) \((\d+) bytes\)$", re.M
)
_NEIGHBOURS = 8


class Endings:
    def __init__(self, calls: Calls, committed: Committed | None) -> None:
        self._calls, self._committed = calls, committed
        self._outputs, self._are_crlf = cache(self._outputs_of), cache(self._neighbours_are_crlf)

    def as_checked_out(self, path: str, committed: str) -> str:
        """Git stores LF for a file that it checks out with CRLF."""
        return with_crlf(committed) if self._committed and self._committed.adds_cr(path) else committed

    def as_shown_elsewhere(self, path: str, text: str, own: list[RecordedCall], changed: Moment) -> str | None:
        """`text` with the bytes that other calls' output shows it to have. Its size held until it was `changed`."""
        forms = {
            len(each.encode(errors="replace")): each
            for each in (BOM + with_crlf(text), BOM + text, with_crlf(text), text)
        }
        longest = max(text.split("\n")[:-1], key=len, default="")
        found = None
        for call, output, shows_cr in self._outputs_near(own):
            if (shows_cr and longest.strip() and f"{longest}\r\n" in output) or _says(_SAYS_CRLF, output, path):
                found = with_crlf(found or text)
            if _says(_SAYS_BOM, output, path):
                found = BOM + (found or text).removeprefix(BOM)
            for match in _SIZE.finditer(output) if call.moment < changed and base_name(path) in output else ():
                size = int((match[1] or match[2] or match[5])[:15])
                if _is_name_of(match["name"] or match["listed"], path) and size in forms:
                    return forms[size]
        return found

    def is_crlf_likely(self, path: str, own: list[RecordedCall]) -> bool:
        """For a file of which nothing else is known: by its name, or by the files of its kind around it."""
        if is_windows(path) or _USUALLY_CRLF.search(path):
            return True
        said = (name for _, output, _ in self._outputs_near(own) for name in _names(_SAYS_CRLF, output))
        return (
            any(ending_of(name) == ending_of(path) for name in said)
            or bool(self._committed and self._committed.adds_cr(path))
            or self._are_crlf(resolve("..", path), ending_of(path))
        )

    def _outputs_near(self, own: list[RecordedCall]) -> Iterator[tuple[RecordedCall, str, bool]]:
        return (each for session in dict.fromkeys(call.session_id for call in own) for each in self._outputs(session))

    def _outputs_of(self, session_id: str) -> list[tuple[RecordedCall, str, bool]]:
        """Those that may hold a sign, each with whether a CR in it was really printed, and not added by a terminal."""
        found = []
        for call in map(RecordedCall._make, self._calls.db.execute(_TELLING, (session_id,)).fetchall()):
            if kept := self._calls.kept(call.seq):
                printed = kept.client.contents.printed(kept.finished)
                found.append((call, kept.finished.output, bool(printed and not printed.hides_cr)))
        return found

    def _neighbours_are_crlf(self, folder: str, ending: str) -> bool:
        texts = self._committed.texts_in(folder, ending, _NEIGHBOURS) if self._committed else []
        with suppress(OSError, ValueError):
            alike = (each for each in likely_path(folder).iterdir() if ending_of(each.name) == ending)
            texts += [start_on_disk(str(each)) or "" for each in islice(alike, _NEIGHBOURS)]
        return bool(texts) and 2 * sum(map(uses_crlf, texts)) >= len(texts)


def _names(sign: re.Pattern[str], output: str) -> Iterator[str]:
    return (match[match.lastindex or 0] for match in sign.finditer(output))


def _says(sign: re.Pattern[str], output: str, path: str) -> bool:
    return base_name(path) in output and any(_is_name_of(name, path) for name in _names(sign, output))


def _is_name_of(name: str, path: str) -> bool:
    return f"/{path}".replace("\\", "/").endswith("/" + name.replace("\\", "/").removeprefix("./"))
