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
        records = Reader.parse(line).records
        if any(map(is_event, records)):
            return None
        for each in among:
            reader = each.reader
            if any(
                map(reader.recognises, reader.parse(line).records if each.role is contract.Role.TEXT_LOG else records)
            ):
                return reader
    return None
