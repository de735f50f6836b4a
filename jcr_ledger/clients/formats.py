"""Which reader a file is for."""

from collections.abc import Iterable, Sequence
from typing import Any

from jcr_ledger.clients import contract
from jcr_ledger.clients.reader import Reader
from jcr_ledger.jep_format.lines import is_event

Format = type[Reader[Any]]


def detect(lines: Iterable[bytes], among: Sequence[contract.Format]) -> Format | None:
    """The format of the first record that one of the readers knows. Evidence has none: it must be verified."""
    for line in lines:
        records, damage = Reader.parse(line)
        if any(map(is_event, records)):
            return None
        for each in among:
            reader = each.reader
            # What is damage to one reader may be a label or a log's heading to another.
            is_text = damage or each.role is contract.Role.TEXT_LOG
            if any(map(reader.recognises, reader.parse(line).records if is_text else records)):
                return reader
    return None
