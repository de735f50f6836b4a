"""Telling which source a file is, and in which format, from its content."""

import re
from codecs import BOM_UTF8
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from jcr_ledger.clients.contract import SideFile
from jcr_ledger.clients.formats import Format, detect
from jcr_ledger.clients.reader import UUID, Identity, digest_of
from jcr_ledger.clients.records import Json, parse_line
from jcr_ledger.clients.registry import client_named, detectable, format_named, known_clients, session_folder
from jcr_ledger.errors import NotTranscriptError
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.sources.inputs import READ_ERRORS, Input, opens_document, pieces

LINES_TO_DETECT = 200
_UUID_LENGTH = 36
_SESSION_ID = re.compile(r"[\w.@+=-]{1,128}", re.ASCII)
_MEDIA = re.compile(r"\.(?:pdf|png|jpe?g|gif|webp|mp3|wav|mp4|zip|gz|zst|docx|xlsx|pptx|bin)", re.IGNORECASE)

# Names taken from a file are stored, and a digest of its opening records must not confirm a guess at a secret.
_ANONYMISER = Redactor(None, Privacy())


@dataclass(frozen=True)
class Source:
    format: str
    identity: Identity
    as_document: bool = False
    is_media: bool = False
    known_id: str | None = None

    @property
    def reader(self) -> Format:
        return format_named(self.format).reader

    @cached_property
    def id(self) -> str:
        return self.known_id or digest_of(self.reader.client, *self.identity[:3])

    def with_suffix(self, number: int) -> "Source":
        """Another source that opens in the same way as this one."""
        if self.identity.segment:
            return replace(self, identity=self.identity._replace(segment=f"{self.identity.segment}-{number}"))
        return replace(self, identity=self.identity._replace(session=f"{self.identity.session}-{number}"))


def identify(source: Input, format_name: str | None = None) -> Source:
    path = source.path
    owner = session_folder(path) if path else None
    try:
        source.check_expansion()
        if not path or not owner:
            return _transcript(source, path, format_name)
        client, folder = owner
        side = client.side_file(path.relative_to(folder))
        if side.format is None:
            return _transcript(source, path, client.name)
        if side.may_be_transcript:
            with suppress(NotTranscriptError):
                return _transcript(source, path, client.name)
        return _side_file(path, folder, side.format, side)
    except READ_ERRORS as error:
        raise source.failure(error) from None


def _side_file(path: Path, folder: Path, format_name: str, side: SideFile) -> Source:
    session, transcript = folder.name[-_UUID_LENGTH:], Path(f"{folder}.jsonl")
    if not UUID.fullmatch(session) or (session != folder.name and transcript.is_file()):
        session = identify(Input(str(transcript), transcript)).identity.session
    segment = digest_of(bytes(path.relative_to(folder)).replace(b"\\", b"/"))
    identity = Identity(session, side.agent and _ANONYMISER.redact_text(side.agent), segment)
    is_media = _MEDIA.fullmatch(path.suffix) is not None
    return Source(format_name, identity, as_document=is_media or side.is_document, is_media=is_media)


def _stem(path: Path | None) -> str:
    return (
        _ANONYMISER.redact_text(path.name.removesuffix(".zst").removesuffix(".gz").removesuffix(".jsonl"))
        if path
        else ""
    )


def _transcript(source: Input, path: Path | None, format_name: str | None) -> Source:
    with source.open() as stream:
        lines = filter(bytes.strip, pieces(stream, as_document=False))
        first = next(lines, b"")
        if as_document := opens_document(first):
            first += next(pieces(stream, as_document), b"")
        opening = islice(chain([first], lines), None if format_name else LINES_TO_DETECT)
        reader = detect(opening, detectable(format_name))
    if reader is None:
        raise NotTranscriptError(f"{source.label}: {_why_not(first, format_name)}")
    with closing(_records(source, reader, as_document)) as records:
        try:
            identity = reader.identify(records, _stem(path))
        except StopIteration:
            raise NotTranscriptError(f"{source.label}: it changed while it was read. Import it again") from None
    if path:
        identity = client_named(reader.client).placed(identity, path)
    return Source(reader.format, storable(identity), as_document)


def storable(identity: Identity) -> Identity:
    """A session's id can never be erased, so anything but a plain one is replaced."""
    if _SESSION_ID.fullmatch(identity.session):
        return identity
    return identity._replace(session=f"session-{digest_of(identity.session)}")


def _records(source: Input, reader: Format, as_document: bool) -> Generator[Json, None, None]:
    with source.open() as stream:
        for piece in pieces(stream, as_document):
            yield from reader.parse(_ANONYMISER.redact(piece)[0]).records


def _why_not(first: bytes, format_name: str | None) -> str:
    if not first.removeprefix(BOM_UTF8).strip():
        return "not a transcript: it is empty"
    if first[1:2] == first[3:4] == b"\0":
        return "it is UTF-16 with no byte order mark. Save it as UTF-8"
    if first.startswith(b"PK\x03\x04") or first[257:262] == b"ustar":
        return "it is a zip or tar archive. Unpack it first"
    wanted = format_name or known_clients()
    damage = parse_line(first).damage
    return f"not a transcript: it holds no {wanted} record" + (f" (line 1: {damage})" if damage else "")
