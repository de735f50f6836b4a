"""Whether a command's output may have gone to a file: by a name that only the running command knew, or by `-o`."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

from jcr_ledger.effects.found import UNKNOWN, FileUse, Run, Scope, is_known
from jcr_ledger.effects.paths import base_name, lies_in, parents
from jcr_ledger.effects.risks.rules import is_scratch

# An unknown part of a word, in each of the ways that `effects` spells one.
_UNKNOWN_PART = re.compile(rf"{UNKNOWN}(?:\$\([^)]*\)|\$\{{[^}}]*\}}|\$\w+|\$.|\*\*/?|\([^)]*\)|[^/]*)")
# The system or a CI service sets these to files of its own.
_SET_ELSEWHERE = re.compile(rf"{UNKNOWN}\$(?:GITHUB_(?:OUTPUT|ENV|PATH|STEP_SUMMARY)|XDG_\w+|\(tty …\))")
_OUTPUT_OPTION = re.compile(
    r"(?:--?(?:o|out(?:put)?(?:-?(?:file|dir|directory|path))?|dest(?:ination)?|(?P<plugin>[\w-]+_out)))"
    r"(?:=(?P<value>.*))?|-o(?P<joined>.*[./].*)",
    re.IGNORECASE | re.DOTALL,
)
# Their `-o` is a format, a setting or a switch.
_NO_OUTPUT = re.compile(r"\[|test|set|echo|printf|ls|find|e?grep|rg|ag|ps|lsof|ssh|sftp|mount|kubectl|oc|helm|az|tar")
_OF_PROTOC = re.compile(r"pb|grpc|connect|proto", re.IGNORECASE)


def may_land_on(use: FileUse, path: str) -> bool:
    """For a write whose target is not plainly the file."""
    names = [use.path, *filter(None, [use.or_inside])]
    # Only a folder takes what a recursive copy puts below it, and `mv` counts as one.
    is_below = use.recursive and any(_may_name(names[-1], folder, use.folder) for folder in parents(path))
    return path in use.or_at or is_below or any(_may_name(name, path, use.folder) for name in names)


def is_output_of(run: Run, path: str) -> bool:
    """A compiler or a generator was told to write the file, or into a folder above it."""
    for word, is_of_protoc in _outputs(run) if not _NO_OUTPUT.fullmatch(run.program) else ():
        target = Scope.at(run.folder).path(word)
        is_below = lies_in(path, target) and (not is_of_protoc or _OF_PROTOC.search(base_name(path)))
        # Given a folder, `go build` puts only programs in it.
        if target == path or _may_name(target, path, run.folder) or (is_below and run.program != "go"):
            return True
    return False


def _outputs(run: Run) -> Iterator[tuple[str, bool]]:
    for word, after in pairwise([*run.words[1:], ""]):
        if not (option := _OUTPUT_OPTION.fullmatch(word)) or word == "-O":
            continue
        value = option["value"] or option["joined"] or after
        if value and not value.startswith("-"):
            # A plugin's own settings stand before a colon.
            yield (value.rpartition(":")[2], True) if option["plugin"] else (value, False)


def _may_name(target: str, path: str, folder: str | None) -> bool:
    """An unknown part stands for any text. With no known part of the name, only a file below `folder` is meant."""
    if is_known(target) or _SET_ELSEWHERE.match(target) or (is_scratch(target) and target.startswith(UNKNOWN)):
        return False
    glob = _UNKNOWN_PART.sub("*", target.replace("\\", "/")).replace("[", "[[]")
    is_near = folder is None or not is_known(folder) or lies_in(path, folder)
    is_placed = is_near or not glob.startswith("*") or "*" not in base_name(glob)
    return is_placed and fnmatchcase(path.replace("\\", "/"), glob)
