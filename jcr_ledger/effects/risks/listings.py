"""What a command is given by one that lists, as in `ls | xargs rm -rf` and `rm -rf $(ls)`."""

from typing import NamedTuple

from jcr_ledger.effects.found import UNKNOWN, Run, Scope, is_known
from jcr_ledger.effects.options import split
from jcr_ledger.effects.risks.rules import Site

ALL, _SOME = "*", f"{UNKNOWN}$name"

_MOST_STAGES = 8
_SEARCHES = ("grep", "egrep", "rg")
_FILTERS = (*_SEARCHES, "head", "tail", "awk", "sed", "sort", "uniq", "tr", "cut", "tac")


class Listing(NamedTuple):
    # The first stage of a pipeline.
    run: Run
    # A name for the lines that the later stages let through.
    kept: str


def listing_of(word: str, run: Run, site: Site) -> Listing | None:
    """The pipeline that printed a word of `run`."""
    kept = ALL
    for earlier in reversed(site.effects.runs[max(0, run.number - _MOST_STAGES) : run.number]):
        if not is_known(word) and earlier.stdout == word and run not in earlier.started:
            if earlier.program not in _FILTERS or earlier.reads:
                return Listing(earlier, kept)
            if kept in (ALL, _SOME) and (narrowed := _kept_by(earlier)) != ALL:
                kept = narrowed
            word = earlier.stdin
    return None


def _kept_by(stage: Run) -> str:
    given = split(stage.words)
    if stage.program in _SEARCHES:
        # `grep -v keep` spares only a few.
        return ALL if given.has("v") else _name_in(given.operands)
    return _SOME if stage.program in ("head", "tail", "awk", "sed") else ALL


def _name_in(patterns: list[str]) -> str:
    return "".join(patterns[:1]).replace("\\", "").strip("^$/*").rstrip(".") or _SOME


def listed_paths(word: str, run: Run, site: Site) -> list[str]:
    """Paths that stand for the files that a word names, or none if nothing shows where those lie."""
    if not (listing := listing_of(word, run, site)):
        return []
    lister, kept = listing
    given = split(lister.words, "I ignore" if lister.program == "ls" else "e t d x E")
    if lister.program == "find":
        is_open = kept != ALL and lister.stdout.endswith("**")
        places = [f"{each}/{kept}" if is_open else each for each in lister.stdout.splitlines()]
    elif lister.program == "ls" and given.operands in ([], ["."]):
        places = [f"./{kept}"]
    elif lister.program == "ls":
        # The entries of another folder are printed without it, so they name nothing here.
        places = [each.replace(ALL, kept) for each in given.operands if given.has("d") or ALL in each]
    elif lister.program in ("fd", "fdfind"):
        places = [f"{each}/{UNKNOWN}**/{_name_in(given.operands)}" for each in given.operands[1:]]
    elif lister.words[:2] == ["git", "ls-files"] and given.has("o others"):
        places = [f"{each}/{kept}" for each in given.operands[1:] or ["."]]
    else:
        return []
    return [Scope.at(lister.folder).path(each) for each in places]
