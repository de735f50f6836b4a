"""The bytes of a source: a file or a pipe, unpacked and as UTF-8. Each can be read from the start more than once."""

import codecs
import gzip
import io
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from jcr_ledger.compression import zstd
from jcr_ledger.errors import InputError

MAX_LINE = 128 << 20
# A compressed file may unpack to this many times its size, and always to `MAX_LINE`. Transcripts reach about 30.
MAX_EXPANSION = 1000
_BUFFER, _BLOCK = 1 << 16, 1 << 20
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {b"\x28\xb5\x2f\xfd": zstd.open, b"\x1f\x8b\x08": gzip.open}
_OPENS_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:[\[{\s]++(?:"messages"\s*:\s*\[)?|\[\s*+\{.*,)\s*+')

_UNPACKING_ERRORS = (EOFError, zstd.ZstdError, zlib.error, gzip.BadGzipFile)
READ_ERRORS = (OSError, *_UNPACKING_ERRORS)


def _stream_of(blocks: Iterator[bytes]) -> io.BufferedReader:
    rest = b""

    class Joined(io.RawIOBase):
        def readable(self) -> bool:
            return True

        def readinto(self, buffer: Any) -> int:
            nonlocal rest
            rest = rest or next(filter(None, blocks), b"")
            block, rest = rest[: len(buffer)], rest[len(buffer) :]
            buffer[: len(block)] = block
            return len(block)

    return io.BufferedReader(Joined(), _BUFFER)


class Spool:
    """A pipe's bytes, held on disk under a key that dies with the process, since they are not yet redacted."""

    def __init__(self, pipe: IO[bytes]) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # Slow to load.

        self._cipher = Cipher(algorithms.AES(os.urandom(32)), modes.CTR(os.urandom(16)))
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        encryptor = self._cipher.encryptor()
        while block := pipe.read(_BUFFER):
            self._file.write(encryptor.update(block))
        self.size = self._file.tell()

    def open(self) -> io.BufferedReader:
        def blocks() -> Iterator[bytes]:
            decryptor = self._cipher.decryptor()
            for at in range(0, self.size, _BUFFER):
                self._file.seek(at)
                yield decryptor.update(self._file.read(_BUFFER))

        return _stream_of(blocks())

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True)
class Input:
    """`label` is how the user would name it."""

    label: str
    content: Path | Spool
    # If not, such as for a picture or an archive in a session's folder, only zstd is unpacked.
    is_text: bool = True
    # `restore` has just written it from the kept lines.
    is_put_back: bool = False

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._unpacked() as stream:
            # Windows PowerShell's `>` writes UTF-16, with a BOM.
            if self.is_text and stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                # Half a character at the end is still being written, so the decoder is never told that it is the end.
                decode = codecs.getincrementaldecoder("utf-16")("replace").decode
                yield _stream_of(decode(block).encode() for block in iter(partial(stream.read, _BUFFER), b""))
            else:
                yield stream

    @contextmanager
    def _unpacked(self) -> Iterator[Any]:
        content = self.content
        file = content.open() if isinstance(content, Spool) else io.BufferedReader(io.FileIO(content), _BUFFER)
        with file:
            unpack = next((each for magic, each in _UNPACKERS.items() if file.peek(4).startswith(magic)), None)
            with unpack(file) if unpack and (self.is_text or unpack is zstd.open) else file as stream:
                yield stream

    def check_expansion(self) -> None:
        """Unpacking is far quicker than importing, so a bomb is refused before any of it is imported."""
        # Damage is reported by the import, which first keeps the lines before it.
        with self._unpacked() as stream, suppress(*_UNPACKING_ERRORS):
            if isinstance(stream, io.BufferedReader):
                return
            size = self.content.size if isinstance(self.content, Spool) else self.content.stat().st_size
            limit = max(MAX_LINE, size * MAX_EXPANSION)
            if stream.seek(limit + 1) > limit:
                raise InputError(
                    f"{self.label}: it unpacks to more than the limit of {MAX_EXPANSION:,} times its size. "
                    "If it is a transcript, unpack it and import that"
                )

    def failure(self, error: BaseException) -> InputError:
        if isinstance(error, InputError):
            return error
        if isinstance(error, OSError) and not isinstance(error, _UNPACKING_ERRORS):
            return InputError(f"{self.label}: {error.strerror or error}")
        return InputError(f"{self.label}: its compressed data is damaged or cut short ({error})")


class LineTooLongError(OSError):
    def __init__(self, line: int) -> None:
        super().__init__(0, f"line {line} is longer than the limit of {MAX_LINE >> 20} MiB")


def pieces(stream: IO[bytes], as_document: bool, first_line: int = 1) -> Iterator[bytes]:
    """Each line with its LF, or the whole of a document."""
    read = stream.read if as_document else stream.readline
    line = first_line
    while piece := read(_BLOCK):
        if len(piece) == _BLOCK:
            piece = _completed(piece, read, as_document)
        if len(piece) > MAX_LINE:
            raise LineTooLongError(line)
        yield piece
        line += 1


def _completed(block: bytes, read: Callable[[int], bytes], as_document: bool) -> bytes:
    """A long piece, or enough of it to be too long. Reading it in one call would take twice its size in memory."""
    whole = io.BytesIO()
    while whole.write(block) == _BLOCK and whole.tell() <= MAX_LINE and (as_document or not block.endswith(b"\n")):
        block = read(_BLOCK)
    return whole.getvalue()


def opens_document(first_line: bytes) -> bool:
    """Whether this starts JSON that is laid out over many lines."""
    return _OPENS_DOCUMENT.fullmatch(first_line) is not None
