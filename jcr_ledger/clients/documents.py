"""A session that is one JSON document, which its client saves again each turn, as a source of items."""

from collections.abc import Callable, Iterable
from pathlib import Path

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.reader import Identity, digest_of
from jcr_ledger.clients.records import Json, as_json, identifier, parse_line
from jcr_ledger.errors import InputError

MAX_DOCUMENT = 128 << 20


def read_document(path: Path) -> Json:
    with path.open("rb") as file:
        content = file.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise InputError(f"{path}: it is larger than the limit of {MAX_DOCUMENT >> 20} MiB")
    records, damage = parse_line(content)
    if damage or len(records) != 1:
        raise InputError(f"{path}: not a saved session: {damage or 'it is not one JSON object'}")
    return records[0]


def document_source(
    path: Path, format_name: str, identity_of: Callable[[Json], Identity | None], parts_of: Callable[[Json], list[Json]]
) -> Iterable[ItemSource]:
    """`parts_of` gives the document's header and then its messages. Each is known by its `id`, or else by its place."""
    if not (status := path.stat()).st_size:
        return []
    if (identity := identity_of(read_document(path))) is None:
        raise InputError(f"{path}: not a saved session: it names none")

    def items() -> Iterable[tuple[str, bytes]]:
        # Read again, so that an import of many documents holds one at a time.
        for place, part in enumerate(parts_of(read_document(path))):
            yield identifier(part.get("id")) or f"part {place}", f"{as_json(part)}\n".encode()

    # A resumed session may go on in a file of lines, which is another source.
    identity = identity._replace(segment=digest_of("document", identity.segment))
    return [ItemSource(format_name, identity, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", items)]
