"""Commands that do nothing but print one file, or a run of its lines. What they print is then a sight of the file."""

import re
from typing import NamedTuple

from jcr_ledger.effects.found import Scope

_WORD = r"""(?:(?!-)[\w./~@+\[\]-]++|'[^'\n]++'|"[^"$`\\\n]++")"""
_PRINTS = re.compile(
    rf"\s*(?:cd (?P<folder>{_WORD}) && )?"
    r"""(?:cat|head -(?:n ?)?(?P<count>\d{1,9})|sed -n ['"]?(?P<first>[1-9]\d{0,8}),(?P<last>\d{1,9})p['"]?)"""
    rf" (?P<path>{_WORD})\s*"
)


class Printed(NamedTuple):
    path: str
    first_line: int
    # How many lines it asks for. None for all.
    length: int | None


def printed_file(command: str, scope: Scope) -> Printed | None:
    if not (match := _PRINTS.fullmatch(command)):
        return None
    path = scope.inside(match["folder"] and match["folder"].strip("'\"")).path(match["path"].strip("'\""))
    if match["first"]:
        return Printed(path, int(match["first"]), int(match["last"]) - int(match["first"]) + 1)
    return Printed(path, 1, int(match["count"]) if match["count"] else None)
