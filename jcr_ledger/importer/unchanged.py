"""Knowing that an import has nothing to do, without opening the ledger or loading anything slow.

An import that leaves nothing to do notes a digest of the stamps of all that it depends on, and what the next one would
print. While the digest is the same, so is the answer, and every check of the ledger would pass as it did. The note lies
in the trust folder, so whoever could forge it could forge the pin.
"""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from jcr_ledger.clients.registry import all_clients
from jcr_ledger.places import Places
from jcr_ledger.stamps import NEVER_ENTERED, code_stamps, database_stamp, path_stamp, tree_stamps

# In the note, each path is one character of Unicode's private planes, since a path can hold a person's name.
_FIRST_MARK = 0xF0000


class Inputs:
    """What an import of `folders`, or else of the clients' own, reads. Stamp it before the import begins."""

    def __init__(self, places: Places, folders: Sequence[str]) -> None:
        self._places, self._note = places, places.state / "unchanged.json"
        roots = list(folders) or [str(root) for client in all_clients() for root in client.roots()]
        paths = [str(places.ledger), *roots]
        self._paths = sorted({*paths, *(json.dumps(path)[1:-1] for path in paths)}, key=lambda path: (-len(path), path))
        self._stamps: list[str] | None = None
        # A file that is named brings others with it, and a folder that cannot be read is an error to report.
        with suppress(OSError):
            if all(Path(folder).is_dir() and folder != "-" for folder in folders):
                self._stamps = [
                    repr(list(folders)),
                    *_program_stamps(),
                    path_stamp(places.config),
                    *_source_stamps(roots),
                ]

    @property
    def is_stamped(self) -> bool:
        return self._stamps is not None

    def _digest(self) -> str | None:
        """None if something waits in the spool, or the ledger could not be written to."""
        places = self._places
        is_spooled = any(path.name != "lock" for path in places.spool.glob("*"))
        if self._stamps is None or is_spooled or not os.access(places.ledger.parent, os.W_OK):
            return None
        trust = tree_stamps(str(places.trust), frozenset({places.state.parent.name, "remotes"}))
        stamps = [*self._stamps, database_stamp(places.ledger), *trust]
        return sha256("\n".join(stamps).encode(errors="surrogatepass")).hexdigest()

    def known_answer(self, form: str) -> str | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            note = json.loads(self._note.read_bytes())
            if note["digest"] == self._digest() and isinstance(answer := note["answers"][form], str):
                return answer.translate(dict(enumerate(self._paths, _FIRST_MARK)))
        return None

    def note_answers(self, answers: dict[str, str]) -> None:
        """What an import would print now, in each of its forms. Call this once the ledger is closed."""
        from jcr_ledger.trust.files import write_private

        for number, path in enumerate(self._paths, _FIRST_MARK):
            answers = {form: answer.replace(path, chr(number)) for form, answer in answers.items()}
        with suppress(OSError):
            if digest := self._digest():
                write_private(self._note, json.dumps({"digest": digest, "answers": answers}).encode())


def _program_stamps() -> list[str]:
    """A folder of packages changes with any that is installed in it, such as a newer price table."""
    variables = [repr(os.environ.get(name)) for client in all_clients() for name in client.variables]
    packages = [path_stamp(folder) for folder in sys.path[not sys.flags.safe_path :]]
    return [sys.executable, sys.argv[0], *variables, *packages, *code_stamps()]


def _source_stamps(roots: list[str]) -> list[str]:
    """Of every file, transcript or not: telling them apart would take longer."""
    stamps = []
    for root in roots:
        stamps.append(f"{root} {os.path.realpath(root)}")
        stamps += ["folder", *tree_stamps(root, NEVER_ENTERED)] if Path(root).is_dir() else [database_stamp(root)]
    return stamps
