"""Reading and verifying an archive, a pack or a proof that is on disk."""

import hashlib
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path

from jcr_ledger.errors import InputError
from jcr_ledger.jep.signer import own_keys
from jcr_ledger.jep_format.evidence import Evidence, check, may_be_evidence, recognise
from jcr_ledger.jep_format.lines import BOM, Line, read_line
from jcr_ledger.jep_format.members import MAX_BYTES
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.places import Places
from jcr_ledger.sources.inputs import READ_ERRORS, Input
from jcr_ledger.trust.keyring import Keyring

_START_BYTES = 4096
_BLOCK = 1 << 20


def read_evidence(file: Input) -> Evidence | None:
    """None for any other kind of file, of which usually only the start is read."""
    try:
        with file.open() as stream:
            blocks = [stream.read(_BLOCK)]
            if not may_be_evidence(blocks[0]):
                return None
            while block := stream.read(_BLOCK):
                if len(blocks) * _BLOCK >= MAX_BYTES:
                    raise InputError(f"{file.label}: an archive or pack may have up to {MAX_BYTES >> 20} MiB")
                blocks.append(block)
    except READ_ERRORS as error:
        raise file.failure(error) from None
    try:
        return recognise(b"".join(blocks), file.label)
    except InputError as error:
        raise InputError(f"{file.label}: {error}") from None


def verify_file(
    path: Path, places: Places, keyring: Keyring | None, demanded: Collection[str] = (), event: Line | None = None
) -> tuple[Evidence, FileReport]:
    evidence = load(path)
    return evidence, verify_evidence(evidence, path, places, keyring, demanded, event)


def verify_evidence(
    evidence: Evidence,
    path: Path,
    places: Places,
    keyring: Keyring | None,
    demanded: Collection[str] = (),
    event: Line | None = None,
) -> FileReport:
    """Without a keyring, this machine's own keys check what they signed."""
    digest_beside = cache(partial(_digest_inside, path.resolve().parent))
    try:
        return check(evidence, keyring, None if keyring else own_keys(places), demanded, digest_beside, event)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def evidence_at(name: str) -> Evidence | None:
    """What a SESSION argument names, if that is a file with hashes to check."""
    evidence = read_evidence(Input(name, Path(name))) if name != "last" and Path(name).is_file() else None
    return evidence if evidence and evidence.kind != "session" else None


def load(path: Path) -> Evidence:
    if not path.is_file():
        raise InputError(f"{path}: {'it is not a regular file' if path.exists() else 'no such file'}")
    if evidence := read_evidence(Input(str(path), path)):
        return evidence
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(BOM)
    if not start.strip():
        return Evidence("archive", start)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or start[1:2] == start[3:4] == b"\0":
        raise InputError(f"{path}: it is UTF-16, and evidence is UTF-8. Save it as UTF-8.")
    # An archive that was cut within its first event.
    is_one_line = start.startswith(b"{") and len(start.splitlines()) == 1 and path.stat().st_size < _START_BYTES
    if is_one_line and b'"authority_scope"' in start and (line := read_line(start)).code:
        return Evidence("archive", start, [line])
    if b'"event_hash"' in start:
        raise InputError(
            f"{path}: its events cannot be read. An archive has one JSON object a line, each ending in LF."
        )
    raise InputError(
        f"{path}: not an archive, a declared event, a pack or a proof. A checkpoint goes with --checkpoint."
    )


def _digest_inside(folder: Path, name: str) -> str:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder):
        raise PermissionError(name)
    if not path.is_file():
        raise FileNotFoundError(name)
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
