"""The objects in a folder or a bucket. They are created once and deleted, and never replaced."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError
from obstore.store import LocalStore, ObjectStore

from jcr_ledger.errors import LedgerError
from jcr_ledger.remote.buckets import Bucket, Connection
from jcr_ledger.remote.errors import DamagedError, RefusedError, UnreachableError

# How long a request may take, if it carries little and if it carries a segment.
SHORT_SECONDS, LONG_SECONDS = 20.0, 300.0
MAX_OBJECTS = 5_000_000
_LITTLE = 1 << 16
_AT_ONCE = 8

_BUCKET = re.compile(r"s3://[A-Za-z0-9][A-Za-z0-9._-]{1,254}(/[^/\x00-\x1f]+)*")
_S3_ERROR = re.compile(r"<Code>(\w{1,60})</Code>(?:.*?<Message>([^<]{1,200}))?", re.DOTALL)

T = TypeVar("T")
R = TypeVar("R")


class Listed(NamedTuple):
    size: int
    # Differs if the object was written again.
    stamp: str


def full_address(given: str) -> str:
    """One spelling for each remote, which means the same from any working folder."""
    if given.startswith("file://"):
        from urllib.request import url2pathname

        given = url2pathname(given.removeprefix("file://"))
    if given and "://" not in given:
        return str(Path(given).expanduser().resolve())
    if not _BUCKET.fullmatch(address := given.rstrip("/")):
        raise LedgerError(f"{given!r} is not a remote. Give a folder, or s3://bucket/prefix.")
    return address


def in_parallel(job: Callable[[T], R], inputs: Iterable[T]) -> Iterator[R]:
    """The results in order. Only a few inputs are taken ahead, since each may be large."""
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for each in inputs:
            waiting.append(pool.submit(job, each))
            if len(waiting) >= _AT_ONCE:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class Storage:
    def __init__(self, address: str, remembered: Connection | None = None) -> None:
        """`address` is one that `full_address` gave."""
        self.address, self.connection = address, Connection()
        # Whether the bucket said that it keeps what is deleted.
        self.keeps_versions = False
        self._folder = None if address.startswith("s3://") else Path(address)
        self._short: ObjectStore
        self._long: ObjectStore
        with self._explained():
            if self._folder is None:
                bucket = Bucket(address, remembered or Connection())
                self.connection = bucket.connection
                self._short, self._long = bucket.store(SHORT_SECONDS), bucket.store(LONG_SECONDS)
            elif self._folder.is_dir():
                self._short = self._long = LocalStore(self._folder, automatic_cleanup=True)
            else:
                raise UnreachableError(f"{address}: there is no such folder.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            kind = RefusedError if "<Code>AccessDenied<" in str(error) else UnreachableError
            raise kind(f"{self.address}: {_cause(error, self.connection)}") from None

    def folders(self) -> list[str]:
        with self._explained():
            return list(self._short.list_with_delimiter()["common_prefixes"])

    def listing(self, folder: str) -> dict[str, Listed]:
        """Every object below a folder, by its name there."""
        found: dict[str, Listed] = {}
        with self._explained():
            for page in self._short.list(folder, chunk_size=1000):
                for each in page:
                    stamp = each["e_tag"] or str(each["last_modified"])
                    found[each["path"].removeprefix(f"{folder}/")] = Listed(each["size"], stamp)
                if len(found) > MAX_OBJECTS:
                    raise DamagedError("changed", f"{folder} has more than {MAX_OBJECTS:,} objects")
        return found

    def read(self, key: str, limit: int, expected: int = 0) -> bytes | None:
        """None if there is no such object. One of over `limit` bytes is not downloaded."""
        with self._explained():
            try:
                result = (self._long if expected > _LITTLE else self._short).get(key)
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None
            size = result.meta["size"]
            if size > limit:
                raise DamagedError("changed", f"{key} has {size:,} bytes, and may have at most {limit:,}")
            return self.read(key, limit, size) if size > _LITTLE >= expected else bytes(result.bytes())

    def size_of(self, key: str) -> int | None:
        with self._explained(), suppress(FileNotFoundError):
            return self._short.head(key)["size"]
        return None

    def create(self, key: str, content: bytes) -> bool:
        """Return False if the name is taken, or if S3 says that someone else is just taking it."""
        with self._explained():
            try:
                store = self._long if len(content) > _LITTLE else self._short
                result = store.put(key, content, mode="create", use_multipart=False)
            except (AlreadyExistsError, PreconditionError):
                return False
            self.keeps_versions |= result["version"] not in (None, "null")
            if self._folder:
                # Or a power cut could keep a checkpoint, and lose the segments written before it.
                with (self._folder / key).open("r+b") as file:
                    os.fsync(file.fileno())
        return True

    def delete_where(self, folder: str, goes: Callable[[str], bool]) -> int:
        """Return how many objects went."""
        going = [key for name in self.listing(folder) if goes(key := f"{folder}/{name}")]
        with self._explained():
            # A killed write leaves its draft, which no listing shows.
            for draft in (self._folder / folder).rglob("*#*") if self._folder else ():
                if goes(f"{folder}/{draft.relative_to(Path(self.address, folder)).as_posix()}"):
                    draft.unlink(missing_ok=True)
            if going:
                self._short.delete(going)
        return len(going)


def _cause(error: Exception, connection: Connection) -> str:
    """The library's message tells of each retry, and then prints its own structures."""
    whole = str(error)
    if said := _S3_ERROR.search(whole):
        return f"the store answered {said[1]}" + (f": {said[2].rstrip('.')}." if said[2] else ".")
    where = connection.endpoint or "S3"
    if "TimedOut" in whole or "kind: Timeout" in whole:
        return f"{where} did not answer in time."
    if "kind: Connect" in whole:
        return f"{where} cannot be reached."
    if "redirect" in whole.lower():
        return "the bucket is in another region. Set AWS_REGION."
    return whole.partition("\n")[0]
