"""Whether Go is laid out as `gofmt` leaves it. Many projects' checks run that, and it seldom has work to do.

Indentation, blank lines, columns, the order of imports and the commonest spacing are looked at. Any doubt is a no.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

_TOKEN = re.compile(r"""//.*|/\*[\s\S]*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_KEYWORD = r"(?!(?:return|if|for|go|defer|case|switch|var|type|const|func|else|goto|break|continue|import|package)\b)"
# The first group ends where the column starts: of values, of fields' types, of their tags, and of comments.
_COLUMNS = [
    re.compile(pattern)
    for pattern in (
        r"""(\t+(?!case\b)[\w."']+: +)(?=\S)(?!.*[({]$)""",
        rf"(\t+{_KEYWORD}\w+(?:, \w+)* +)(?=[\w*\[])(?!.*\{{$)",
        rf"(\t+{_KEYWORD}\w+ +[\w*\[\].]+ +)(?=`)",
        r"(\t*[^\s/].*?\S +)(?=//)",
    )
]
_MISSPACED = re.compile(r"^\t* |\s$|\S\t|,\S|\s,|\( | \)|\)\{|\S:=|:=\S|;$|\b(?:if|for|switch)\(|\}else|\w  +\w.*[({]$")
_LESS_DEEP = re.compile(r"\t*(?:[)\]}]|case |default:|\w+:$)")
_GROUP = re.compile(r"^\t*(?:const|var) \($[\s\S]*?^\t*\)$", re.MULTILINE)
_IMPORTS = re.compile(r"^import \($[\s\S]*?^\)$", re.MULTILINE)


def is_laid_out(text: str, formatted: str) -> bool:
    """What `formatted`, an earlier version, has too is taken to be in order."""
    lines, earlier = _masked(text).split("\n"), _masked(formatted).split("\n")
    known, known_columns = set(earlier), set(_columns(earlier))
    if not text.endswith("\n") or "\n\n\n" in "\n".join(lines) or text.endswith("\n\n"):
        return False
    if _misindented(lines) - _misindented(earlier):
        return False
    if any(_MISSPACED.search(line) for line in lines if line not in known):
        return False
    if any(group not in formatted for group in _GROUP.findall(text)):
        return False
    blocks = (re.findall(r'"(.*)"', block) for group in _IMPORTS.findall(text) for block in group.split("\n\n"))
    return all(paths == sorted(paths) for paths in blocks) and all(
        len(set(map(len, cells))) == 1 and any(not cell.endswith("  ") for cell in cells)
        for cells in set(_columns(lines)) - known_columns
    )


def _masked(text: str) -> str:
    """With strings and comments as fillers of their length, on one line each."""

    def filler(token: re.Match[str]) -> str:
        return "//" if token[0][0] == "/" else token[0][0] + "x" * (len(token[0]) - 2) + token[0][-1]

    return _TOKEN.sub(filler, text)


def _columns(lines: list[str]) -> Iterator[tuple[str, ...]]:
    """For each run of lines that share a column, what comes before it in each. A comment does not end a run."""
    code = [line for line in lines if line.strip() != "//"]
    for column in _COLUMNS:
        cells = (match[1] if (match := column.match(line)) else "" for line in code)
        yield from (
            tuple(run) for (is_cell, _), run in groupby(cells, lambda cell: (bool(cell), _depth(cell))) if is_cell
        )


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip("\t"))


def _misindented(lines: list[str]) -> set[tuple[str, str]]:
    """A line is deeper than the one before only inside a block, or as part of the same statement."""
    code = [line.removesuffix("//").rstrip() for line in lines if line.strip() not in ("", "//")]
    is_continued, found = False, set()
    for before, line in pairwise(code):
        step = before.endswith(("{", "(", "[", ":")) - bool(_LESS_DEEP.match(line))
        goes_on, change = before[-1] in ",.+|&=-", _depth(line) - _depth(before) - step
        if change and not (goes_on and change == 1) and not (is_continued and change == -1):
            found.add((before, line))
        is_continued = change == 1 or (is_continued and not change)
    return found
