"""Finds the fields of JSON in raw bytes, which may be damaged, without parsing it."""

from collections.abc import Collection, Iterator

from jcr_ledger.privacy.spans import any_of, pattern

_STRING = rb'"[^"\\\n]*+(?>\\[^\n][^"\\\n]*+)*+"'
# One that a torn line leaves open runs to the line's end.
_ANY_STRING = any_of(_STRING, rb'"[^\n]*+')
_NUMBER = rb"(?<![\w.+-])-?[0-9][0-9.eE+-]*+(?=\s*[,}\]])"
FIELD = pattern(b"(?:(?P<key>", _STRING, rb")\s*+:\s*+)?(?P<value>", _ANY_STRING, b"|", _NUMBER, b")")
_STRING_AND_COLON = pattern(b"(", _ANY_STRING, rb")([ \t]*+:)?")

_TOKEN = pattern(rb"(?P<string>", _ANY_STRING, rb")(?P<colon>[ \t]*:)?|[{}\[\],\n]")


def string_values(data: bytes) -> set[bytes]:
    """In their quotes, and each once."""
    return {string for string, colon in _STRING_AND_COLON.findall(data) if not colon}


def named_fields(data: bytes, keys: Collection[bytes]) -> Iterator[tuple[int, int]]:
    """The span of each field with one of these keys, which are given in quotes. None runs past its line."""
    start, depth = None, 0
    for token in _TOKEN.finditer(data):
        if start is None:
            if token["colon"] and token["string"] in keys:
                start, depth = token.start(), 0
        elif token[0] in (b"{", b"["):
            depth += 1
        elif depth and token[0] in (b"}", b"]"):
            depth -= 1
        elif token[0] == b"\n" or (not depth and not token["string"]):
            # In a torn line there is no telling where the field ended.
            if not depth:
                yield start, token.start()
            start = None
