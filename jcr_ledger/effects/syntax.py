"""Parses shell with tree-sitter-bash. A few valid forms that the grammar misreads are respelled first."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_PIPES = 1000
MAX_REREADS = 64
MAX_EXPANSIONS = 10_000
_ALWAYS_QUICK, _BLOCK = 3000, 256

# A line that starts with a backslash, as in `\rm`, is taken for more of the line before.
_LEADING_BACKSLASH = re.compile(rb"\n\\(?=\w)")
# In `$a/b_$c.txt` the second `$` is taken for a plain character.
_INNER_VARIABLE = re.compile(rb"\$(?<=[^\s\"'=]\$)(\w+)")
# After a here-document's marker, a pipe cannot follow a redirection, and `;` and `&` cannot stand at all.
_AFTER_MARKER = re.compile(rb"""(<<-?[ \t]*+['"]?\w++['"]?)((?> ++\d?>>?&? *+[^\s|;&]++)*+)( *+(?:&(?=\n)|;))?""")


class LimitError(Exception):
    """The command is past one of the limits. The message goes on from "the command"."""


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _reordered(line: re.Match[bytes]) -> bytes:
    marker, redirections, separator = line.groups()
    reordered = redirections + b" " + marker
    if not separator:
        return reordered
    ends_line = line.string.startswith(b"\n", line.end())
    return reordered + (b" && :" if ends_line else b" && : &&")


def _is_tractable(code: bytes) -> bool:
    """The parser takes quadratic time over some broken commands. A trial that is cut short finds those."""
    from tree_sitter import Parser

    reads = pipes = 0

    def is_within_limits() -> bool:
        return reads * _BLOCK <= MAX_REREADS * len(code) and pipes <= MAX_PIPES

    def read(offset: int, _point: object) -> bytes:
        nonlocal reads
        reads += 1
        return code[offset : offset + _BLOCK] if is_within_limits() else b""

    def count_pipes(_kind: object, message: str) -> None:
        nonlocal pipes
        pipes += message.startswith(("lexed_lookahead sym:|,", "lexed_lookahead sym:|&,"))

    parser = Parser(_bash())
    if code.count(b"|") - 2 * code.count(b"||") > MAX_PIPES:
        parser.logger = count_pipes
    parser.parse(read)
    return is_within_limits()


def _tree(code: bytes) -> "Node":
    from tree_sitter import Parser

    if code.count(b"$") > MAX_EXPANSIONS:
        raise LimitError(f"has more than {MAX_EXPANSIONS:,} expansions")
    if len(code) > _ALWAYS_QUICK and not _is_tractable(code):
        raise LimitError("is too tangled to parse")
    return Parser(_bash()).parse(code).root_node


def parse(text: str) -> "Node":
    code = _LEADING_BACKSLASH.sub(b"\n", text.replace("\r\n", "\n").encode(errors="replace")) + b"\n"
    root = _tree(code)
    if root.has_error and b"<<" in code:
        code = _AFTER_MARKER.sub(_reordered, code)
        root = _tree(code)

    def place_of(variable: re.Match[bytes]) -> str:
        dollar = root.descendant_for_byte_range(variable.start(), variable.start() + 1)
        return dollar.parent.type if dollar and dollar.type == "$" and dollar.parent else "quoted"

    if any(place_of(variable) == "concatenation" for variable in _INNER_VARIABLE.finditer(code)):
        code = _INNER_VARIABLE.sub(lambda each: each[0] if place_of(each) == "quoted" else b"${%s}" % each[1], code)
        return _tree(code)
    return root
