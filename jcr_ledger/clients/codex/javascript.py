"""The calls in a Codex script: JavaScript such as `await tools.exec_command({cmd: "ls"})`.

Codex often leaves no other record of them. Arguments are read where they are literals, or constants
that hold one. Anything computed is unknown.
"""

import json
import re
from typing import Any

from jcr_ledger.clients.actions import InnerCall
from jcr_ledger.clients.mcp_names import server_in
from jcr_ledger.effects.found import UNKNOWN

MAX_NESTING = 20

# The closing quote is optional, so that a string that lacks it is scanned only once.
_STRING = r""""(?>[^"\\\n]++|\\.)*+"?|'(?>[^'\\\n]++|\\.)*+'?|`(?>[^`\\]++|\\.)*+`?"""
_SPACE = r"(?>\s++|//[^\n]*+|/\*(?>[^*]++|\*(?!/))*+(?:\*/)?)*+"
# A use of `tools`, a declaration, or a string or comment to pass over.
_LANDMARK = re.compile(
    rf"""\btools\b(?:\s*+(?:\??\.\s*+(?P<name>\w++)|\[\s*+["'](?P<quoted>[^"'\n]++)["']\s*+\])\s*+\()?"""
    rf"|\b(?:const|let|var)\s++(?P<constant>\w++)\s*+=|{_STRING}|//[^\n]*+|/\*(?>[^*]++|\*(?!/))*+",
    re.DOTALL,
)
_TOKEN = re.compile(rf"{_SPACE}(?:String\.raw(?=`))?({_STRING}|[\w$]++|\S|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|\$\{([^{}]*+)\}", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_AWAITED = re.compile(r"\bawait\s+tools\.(\w+)\(")
_COMPUTED = UNKNOWN + "${computed}"
# Keys after a computed value are not reached, and the working folder may be among them.
_UNREAD = {"workdir": _COMPUTED}
_MAX_TEXT = 1_000_000


def _call(tool: str, arguments: dict[str, Any]) -> InnerCall:
    return InnerCall(tool, server_in(tool), arguments)


def inner_calls(script: str) -> list[InnerCall]:
    calls, reader = [], _Reader(script)
    while landmark := _LANDMARK.search(script, reader.at):
        reader.at = landmark.end()
        if tool := landmark["name"] or landmark["quoted"]:
            given = reader.value()
            calls.append(_call(tool, given if isinstance(given, dict) else {"input": given}))
        elif name := landmark["constant"]:
            reader.declare(name, is_constant=landmark[0].startswith("const"))
        elif landmark[0] == "tools":
            calls.append(_call(f"{UNKNOWN}tools[…]", {}))
        elif not landmark[0].startswith("/"):
            # A call inside `${…}`, or in what only looked like a string because of a quote in a regular expression.
            calls += [_call(name, {"input": _COMPUTED}) for name in _AWAITED.findall(landmark[0])]
    return calls


class _Reader:
    def __init__(self, script: str) -> None:
        self._script, self.at = script, 0
        # Each constant's value and size. Copies of them are counted, because they can double at each step.
        self._constants: dict[str, tuple[Any, int]] = {}
        self._copied = 0
        # Most tokens are looked at several times before they are taken.
        self._peeked_at, self._next = -1, ("", 0)

    def _peek(self) -> tuple[str, int]:
        if self._peeked_at != self.at:
            token = _TOKEN.match(self._script, self.at)
            self._peeked_at, self._next = self.at, (token[1], token.end()) if token else ("", self.at)
        return self._next

    def _take(self, wanted: str) -> bool:
        token, end = self._peek()
        if token == wanted:
            self.at = end
        return token == wanted

    def declare(self, name: str, is_constant: bool) -> None:
        before, found = self.at + self._copied, self.value()
        self._constants[name] = (found if is_constant else _COMPUTED, self.at + self._copied - before)

    def value(self, depth: int = 0) -> Any:
        """Read a literal. At anything else, stop where it starts, so that calls inside it are still found."""
        found = self._operand(depth)
        while isinstance(found, str) and self._take("+"):
            more = self._operand(depth)
            found = found + more if isinstance(more, str) and len(found) < _MAX_TEXT else _COMPUTED
        return _COMPUTED if not isinstance(found, dict) and self._peek()[0] in (".", "(", "[", "?", "|", "&") else found

    def _operand(self, depth: int) -> Any:
        token, end = self._peek()
        if len(token) > 1 and token[0] in "\"'`" and not (token[0] == "`" and "${await tools." in token):
            is_raw = self._script.endswith("String.raw", 0, end - len(token))
            self.at = end
            return token[1:-1] if is_raw else self._string(token)
        if token == "{" and depth < MAX_NESTING:
            self.at = end
            return self._object(depth + 1)
        if token == "[" and depth < MAX_NESTING:
            self.at = end
            items = [self.value(depth + 1)]
            while self._take(",") and self._peek()[0] != "]":
                items.append(self.value(depth + 1))
            return items if self._take("]") else _COMPUTED
        if token in self._constants or token.isdigit() or token in ("true", "false", "null"):
            self.at = end
            return self._constant(token)
        return _COMPUTED

    def _constant(self, name: str) -> Any:
        found, size = self._constants.get(name, (name, 0))
        self._copied += size
        return found if self._copied < _MAX_TEXT else _COMPUTED

    def _object(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while not self._take("}"):
            key, end = self._peek()
            if not (key[:1].isalpha() or (len(key) > 1 and key[0] in "\"'_")) or key == "tools":
                return {**_UNREAD, **found}
            self.at, key = end, key.strip("\"'")
            if self._take(":"):
                found[key] = self.value(depth)
            else:
                found[key] = self._constant(key) if key in self._constants else _COMPUTED
            if not self._take(",") and self._peek()[0] != "}":
                return {**_UNREAD, **found, key: _COMPUTED}
        return found

    def _string(self, token: str) -> str:
        if token[0] == '"':
            try:
                return str(json.loads(token)).encode(errors="replace").decode()
            except ValueError:
                pass

        def meaning(part: re.Match[str]) -> str:
            if code := part[1]:
                return chr(int(code[1:], 16)) if len(code) > 1 else _LETTERS.get(code, code)
            if token[0] != "`":
                return part[0]
            known = self._constant(part[2]) if part[2] in self._constants else None
            return known if isinstance(known, str) else _COMPUTED

        return _ESCAPE.sub(meaning, token[1:-1]).encode(errors="replace").decode()
