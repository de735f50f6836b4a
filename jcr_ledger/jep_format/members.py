"""The zip file that a pack is. Nothing is taken from one until every member's name, type and size has passed."""

import io
import re
import stat
import zipfile
import zlib
from pathlib import PurePosixPath, PureWindowsPath
from unicodedata import normalize

from jcr_ledger.errors import TamperedError

MAX_BYTES = 512 << 20
MAX_MEMBERS = 10_000
# Parsed JSON takes many times its size in memory, so these must not be bombs. Real ones are full of hashes.
_PARSED = ("archive.jsonl", "manifest.json", "manifest.sig.json", "pack.json", "proofs.jsonl", "signatures.json")
MAX_EXPANSION = 100
ZIP_MAGIC = b"PK\x03\x04"

Members = dict[str, bytes]

_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)


def is_safe_name(name: str) -> bool:
    """Whether the name stays inside the folder that it is unpacked to, on any system."""
    return not re.search(r"[\\\x00-\x1f]", name) and all(
        part.strip(". ") and len(part.encode()) <= 255 and not PureWindowsPath(part).drive and not _DEVICE.match(part)
        for part in name.split("/")
    )


def size_fault(count: int, size: int) -> str | None:
    if count > MAX_MEMBERS:
        return f"it has {count:,} members, and the limit is {MAX_MEMBERS:,}"
    return f"it unpacks to {size >> 20:,} MiB, and the limit is {MAX_BYTES >> 20} MiB" if size > MAX_BYTES else None


def read_members(content: bytes) -> Members:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as pack:
            entries = pack.infolist()
            _check(entries, len(content))
            # Bounded by the size that was checked, whatever the compressed data holds.
            return {each.filename: pack.open(each).read(each.file_size + 1) for each in entries if not each.is_dir()}
    except _ZIP_ERRORS as error:
        raise TamperedError(f"the zip file is damaged ({error})", "malformed_pack") from None


def _check(entries: list[zipfile.ZipInfo], size: int) -> None:
    if why := size_fault(len(entries), sum(entry.file_size for entry in entries)):
        raise TamperedError(why, "pack_too_large")
    files: set[str] = set()
    folders: set[str] = set()
    for entry in entries:
        name = entry.orig_filename
        if len(name) > 1024 or not is_safe_name(name.removesuffix("/")):
            raise TamperedError(f"the name {name[:200]!r} is not safe to unpack", "unsafe_member")
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise TamperedError(f"{name} is a link or a device", "unsafe_member")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise TamperedError(f"{name} is neither stored nor deflated", "malformed_pack")
        if name in _PARSED and entry.file_size > max(4 << 20, MAX_EXPANSION * min(entry.compress_size, size)):
            raise TamperedError(f"{name} unpacks to over {MAX_EXPANSION} times its size", "pack_too_large")
        if entry.is_dir() and entry.file_size:
            raise TamperedError(f"{name} is a folder with content hidden in it", "unsafe_member")
        if entry.is_dir():
            continue
        # Names that some file system takes to be the same.
        folded = "/".join(part.rstrip(". ") for part in normalize("NFC", name).casefold().split("/"))
        parents = set(map(str, PurePosixPath(folded).parents))
        if folded in files or folded in folders or parents & files:
            raise TamperedError(f"{name} takes the place of another member", "duplicate_member")
        files.add(folded)
        folders |= parents


def zipped(members: Members) -> bytes:
    """The same members always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as pack:
        for name, content in sorted(members.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | 0o600) << 16
            pack.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
