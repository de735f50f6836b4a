"""What a shell word expands to, as far as the command itself shows."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from jcr_ledger.effects.found import UNKNOWN, Scope, is_known
from jcr_ledger.effects.paths import is_windows

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_LENGTH = 1_000_000
MAX_ALTERNATIVES = 256
# A variable can double with each assignment, so longer values are not followed.
MAX_VALUE = 16_384

# Runs the commands of a substitution, and returns what they print.
Substitute = Callable[["Node"], str]

_ESCAPE = re.compile(r"\\\n|\\(.)")
_QUOTED_ESCAPE = re.compile(r'\\\n|\\([$`"\\])')
_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)")
_C_LETTERS = {"n": "\n", "t": "\t", "r": "\r"}
_BRACES = re.compile(r"\{([^{},]*+(?>,[^{},]*+)++)\}")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?([-=?])[^}]*)?\})")
_DYNAMIC = ("simple_expansion", "expansion", "command_substitution", "process_substitution", "arithmetic_expansion")
_HOMES = ("HOME", "USERPROFILE")


def source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def joined(parts: list[str]) -> str:
    """One long text can be named many times over, so the size is checked before the work is done."""
    return "".join(parts) if sum(map(len, parts)) <= MAX_LENGTH else f"{UNKNOWN}$(…)"


def c_escapes(text: str) -> str:
    """As `$'…'` and `printf` read them."""

    def meaning(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] == "x" and len(code) > 1:
            return chr(int(code[1:], 16))
        return chr(int(code, 8)) if code[0] in "01234567" else _C_LETTERS.get(code, code)

    return _C_ESCAPE.sub(meaning, text)


def expand(node: "Node", scope: Scope, substitute: Substitute) -> list[str]:
    """The words that one argument becomes."""
    text, kind = value(node, scope, substitute), node.type
    if kind in ("simple_expansion", "expansion", "command_substitution") and is_known(text):
        return text.split()
    if kind == "concatenation" and "{" in text and any(part.text == b"{" for part in node.children):
        return _alternatives(text)
    return [text]


def value(node: "Node", scope: Scope, substitute: Substitute) -> str:
    """A word's text, neither split nor multiplied."""
    match node.type:
        case "word" | "number":
            text = source(node)
            return _ESCAPE.sub(r"\1", text) if "\\" in text and not is_windows(text) else text
        case "raw_string":
            return source(node)[1:-1]
        case "string":
            return interpolated(node, scope, substitute).removeprefix('"').removesuffix('"')
        case "ansi_c_string":
            return c_escapes(source(node)[2:-1])
        case "concatenation" | "translated_string":
            if is_windows(text := source(node)) and not any(mark in text for mark in "$`'\""):
                return text
            return joined([value(part, scope, substitute) for part in node.children])
        case "simple_expansion" | "expansion":
            return _variable(node, scope, substitute)
        case "command_substitution" | "process_substitution":
            return substitute(node)
        case "arithmetic_expansion" | "array":
            substitute(node)
            return f"{UNKNOWN}$(…)"
    return source(node)


def interpolated(node: "Node", scope: Scope, substitute: Substitute) -> str:
    """A double-quoted string or a here-document, with its expansions filled in."""
    raw, start, at, parts = node.text or b"", node.start_byte, 0, []
    for child in node.named_children:
        if child.type in _DYNAMIC:
            # The grammar counts spaces before an expansion as part of it.
            begins = child.end_byte - start - len((child.text or b"").lstrip())
            parts += [_unescaped(raw[at:begins]), value(child, scope, substitute)]
            at = child.end_byte - start
    return joined([*parts, _unescaped(raw[at:])])


def _unescaped(raw: bytes) -> str:
    text = raw.decode(errors="replace")
    return _QUOTED_ESCAPE.sub(r"\1", text) if "\\" in text else text


def _variable(node: "Node", scope: Scope, substitute: Substitute) -> str:
    text = source(node).strip()
    if "$(" in text or "`" in text:
        substitute(node)
    if not (match := _VARIABLE.fullmatch(text)):
        return f"{UNKNOWN}{text if len(text) < 40 and '/' not in text else '${…}'}"
    name = match[1] or match[2]
    if name in scope.variables:
        return scope.variables[name]
    if name in _HOMES:
        return scope.home or "~"
    if name == "PWD":
        return scope.cwd or "."
    # `${NAME:?}` stops the command if the variable is empty, which matters to a deletion.
    return f"{UNKNOWN}${{{name}:?}}" if match[3] == "?" else f"{UNKNOWN}${name}"


def _alternatives(text: str) -> list[str]:
    """Brace expansion."""
    done, waiting = [], [text]
    for _ in range(2 * MAX_ALTERNATIVES if len(text) <= MAX_VALUE else 0):
        word = waiting.pop()
        if braces := _BRACES.search(word):
            choices = braces[1].split(",", MAX_ALTERNATIVES)
            waiting += [word[: braces.start()] + each + word[braces.end() :] for each in reversed(choices)]
        else:
            done.append(word)
        if not waiting:
            return list(dict.fromkeys(done))
        if len(waiting) + len(done) > MAX_ALTERNATIVES:
            break
    return [text.replace("{", UNKNOWN + "{", 1)]
