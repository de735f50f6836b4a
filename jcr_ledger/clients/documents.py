"""A session that is one JSON document, which its client saves again each turn, as a source of items."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.reader import Identity, digest_of
from jcr_ledger.clients.records import Json, as_json, identifier, parse_line
from jcr_ledger.errors import InputError, NotTranscriptError

MAX_DOCUMENT = 128 << 20
_MEMBER = re.compile(r'\s*+[{,]\s*+"(?P<name>\w++)"\s*+:\s*+(?P<list>\[)?')
_GAP = re.compile(r"[\s,]*+(?P<end>\])?")


class Document(NamedTuple):
    # Of a torn one, the members and messages that are whole.
    content: Json
    torn_end: str | None = None


def read_document(path: Path) -> Document:
    with path.open("rb") as file:
        content = file.read(MAX_DOCUMENT + 1)
    if len(content) > MAX_DOCUMENT:
        raise InputError(f"{path}: it is larger than the limit of {MAX_DOCUMENT >> 20} MiB")
    records, damage = parse_line(content)
    return _whole_start(content.decode("utf-8-sig", "replace")) if damage or len(records) != 1 else Document(records[0])


def _whole_start(text: str) -> Document:
    """A client that is killed while it saves leaves only the start of the document."""
    content: Json = {}
    at, decode = 0, json.JSONDecoder().raw_decode
    with suppress(ValueError, RecursionError):
        while member := _MEMBER.match(text, at):
            if not member["list"]:
                content[member["name"]], at = decode(text, member.end())
                continue
            content[member["name"]], at = [], member.end()
            while (gap := _GAP.match(text, at)) and not gap["end"]:
                element, at = decode(text, gap.end())
                content[member["name"]].append(element)
            at = gap.end() if gap else at
    # As any line is parsed, so that half a surrogate pair and too deep a nesting are dealt with alike.
    whole = parse_line(json.dumps(content).encode()).records
    return Document(whole[0] if whole else {}, " ".join(text[at:].split()))


def document_source(
    path: Path, format_name: str, identity_of: Callable[[Json], Identity | None], parts_of: Callable[[Json], list[Json]]
) -> Iterable[ItemSource]:
    """`parts_of` gives the document's header and then its messages. Each is known by its `id`, or else by its place."""
    if not (status := path.stat()).st_size:
        return []
    first = read_document(path)
    if (identity := identity_of(first.content)) is None:
        raise NotTranscriptError(f"{path}: not a saved session: it names none")
    is_torn = first.torn_end is not None

    def items() -> Iterable[tuple[str, bytes]]:
        # Read again, so that an import of many documents holds one at a time.
        content, torn_end = read_document(path)
        if torn_end is not None and not is_torn:
            raise InputError(f"{path}: it changed while it was read. Import it again")
        for place, part in enumerate(parts_of(content)):
            yield identifier(part.get("id")) or f"part {place}", f"{as_json(part)}\n".encode()
        if torn_end is not None:
            # The reader reports it like any damaged line.
            yield "torn end", f"{{{torn_end}\n".encode()

    # A resumed session may go on in a file of lines, which is another source.
    identity = identity._replace(segment=digest_of("document", identity.segment))
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    # What a torn document lacks was not taken back.
    return [ItemSource(format_name, identity, stamp, items, is_left_behind=is_torn)]
