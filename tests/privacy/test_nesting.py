"""The quick ways to find and open a string give what the plain ways do."""

import random
import re

import pytest

from jcr_ledger.privacy import nesting
from jcr_ledger.privacy.nesting import Layer, Strings
from jcr_ledger.privacy.spans import Passage

PARTS = [
    *(b"\\" + letter for letter in (b"\\", b'"', b"'", b"n", b"r", b"t", b"b", b"f", b"/", b"x")),
    *(rb"\u0041", rb"\u005c", rb"\u00ff", rb"\ud83d\ude00", rb"\ud83d", "é😀".encode(), b"\t", b"\xc3"),
    *(b"a", b"n", b" ", b".", b",", b"word "),
]


def texts(parts):
    chance = random.Random(1)
    return [b"".join(chance.choices(parts, k=chance.randrange(1, 9))) for _ in range(4000)]


def one_escape_at_a_time(text):
    letters = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\", b'"': b'"', b"'": b"'"}

    def letter(found):
        if found[1]:
            return chr(int(found[1], 16)).encode(errors="surrogatepass")
        return letters.get(found[2], found[0]) if found[2] else b"\n"

    return re.sub(rb'\\u([0-9a-f]{4})|\\(.)|" ?, ?"', letter, text)


@pytest.mark.parametrize("piece", [1, 1 << 18])
@pytest.mark.parametrize(("kind", "parts"), [("double", PARTS), ("list", [*PARTS, b'","', b'" , "'])])
def test_a_layer_reads_the_same_however_it_is_opened(monkeypatch, piece, kind, parts):
    monkeypatch.setattr(nesting, "_LONG_TEXT", piece)
    for text in texts(parts):
        assert Layer(kind, 1, len(text) + 1).inside(b'"%s"' % text) == one_escape_at_a_time(text), text


def test_a_string_ends_at_its_first_quote_that_is_not_escaped():
    for text in texts([b"\\", b"\\", b"\\\\", b'"', b"a"]):
        line = b'"a' + text
        end = re.match(rb'"(?:[^"\\]|\\.)*', line).end()
        assert Strings(Passage(line + b'\n"')).around(1) == Layer("double", 1, end), line
