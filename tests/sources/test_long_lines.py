"""Lines that are longer than one read."""

from io import BytesIO

import pytest

from jcr_ledger.sources import inputs
from jcr_ledger.sources.inputs import pieces


@pytest.mark.parametrize("ending", [b"", b"\n"])
@pytest.mark.parametrize("length", range(1, 14))
def test_a_piece_is_whole_wherever_the_reads_end(monkeypatch, length, ending):
    monkeypatch.setattr(inputs, "_BLOCK", 4)
    lines = [b"a" * length + b"\n", b"b" * length + ending]
    assert list(pieces(BytesIO(b"".join(lines)), as_document=False)) == lines
    assert list(pieces(BytesIO(b"".join(lines)), as_document=True)) == [b"".join(lines)]
