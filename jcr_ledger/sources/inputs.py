"""The bytes of a source: a file, a zstd file, or a pipe. Each can be read from the start more than once."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from jcr_ledger.compression import zstd
from jcr_ledger.errors import InputError

MAX_LINE = 128 << 20
# A zstd file may unpack to this many times its size, and always to `MAX_LINE`. Transcripts reach about 30.
MAX_EXPANSION = 1000
_BUFFER = 1 << 16
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_OPENS_DOCUMENT = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:[\[{\s]++(?:"messages"\s*:\s*\[)?|\[\s*+\{.*,)\s*+')

READ_ERRORS = (OSError, EOFError, zstd.ZstdError)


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
        file, decryptor, at = self._file, self._cipher.decryptor(), 0

        class Plain(io.RawIOBase):
            def readable(self) -> bool:
                return True

            def readinto(self, buffer: Any) -> int:
                nonlocal at
                file.seek(at)
                block = decryptor.update(file.read(len(buffer)))
                buffer[: len(block)] = block
                at += len(block)
                return len(block)

        return io.BufferedReader(Plain(), _BUFFER)

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True)
class Input:
    """`label` is how the user would name it."""

    label: str
    content: Path | Spool

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        content = self.content
        file = content.open() if isinstance(content, Spool) else io.BufferedReader(io.FileIO(content), _BUFFER)
        with file:
            if file.peek(len(_ZSTD_MAGIC)).startswith(_ZSTD_MAGIC):
                with zstd.open(file) as unpacked:
                    yield cast(IO[bytes], unpacked)
            else:
                yield file

    def check_expansion(self) -> None:
        """Unpacking is far quicker than importing, so a bomb is refused before any of it is imported."""
        # Damage is reported by the import, which first keeps the lines before it.
        with self.open() as stream, suppress(EOFError, zstd.ZstdError):
            if not isinstance(stream, zstd.ZstdFile):
                return
            size = self.content.size if isinstance(self.content, Spool) else self.content.stat().st_size
            limit = max(MAX_LINE, size * MAX_EXPANSION)
            if stream.seek(limit + 1) > limit:
                raise InputError(
                    f"{self.label}: it unpacks to more than the limit of {MAX_EXPANSION:,} times its size. "
                    "If it is a transcript, unpack it with `zstd -d` and import that"
                )

    def failure(self, error: BaseException) -> InputError:
        if isinstance(error, OSError):
            return InputError(f"{self.label}: {error.strerror or error}")
        return InputError(f"{self.label}: its zstd data is damaged or cut short ({error})")


class LineTooLongError(OSError):
    def __init__(self, line: int) -> None:
        super().__init__(0, f"line {line} is longer than the limit of {MAX_LINE >> 20} MiB")


def pieces(stream: IO[bytes], as_document: bool, first_line: int = 1) -> Iterator[bytes]:
    """Each line with its LF, or the whole of a document."""
    read = stream.read if as_document else stream.readline
    line = first_line
    while piece := read(MAX_LINE + 1):
        if len(piece) > MAX_LINE:
            raise LineTooLongError(line)
        yield piece
        line += 1


def opens_document(first_line: bytes) -> bool:
    """Whether this starts JSON that is laid out over many lines."""
    return _OPENS_DOCUMENT.fullmatch(first_line) is not None
