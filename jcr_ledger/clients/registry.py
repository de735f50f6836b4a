"""The clients and their formats, by name."""

from functools import cache, lru_cache
from pathlib import Path

from jcr_ledger.clients.contract import Client, Format, Role, load
from jcr_ledger.clients.packages import CLIENTS as CLIENTS

# An archive can come from any client, so this one knows every other's tools.
ANY_CLIENT = "jep"
# What `diff` takes JSON lines of no known client for.
PLAIN_FORMAT = "claude-code"


@cache
def client_named(name: str | None) -> Client:
    """A name that we do not know, or none, gives the client that stands for any."""
    client: Client = load(f"{CLIENTS.get(name or '', CLIENTS[ANY_CLIENT])}.client:CLIENT")
    return client


@lru_cache(maxsize=4096)
def kind_of(client: str | None, tool: str | None, server: str | None) -> str:
    """The kind of action, as far as the tool's name shows it."""
    return client_named(client).classify(tool, server, {}).kind


def all_clients() -> list[Client]:
    return [client_named(name) for name in CLIENTS]


@cache
def all_formats() -> dict[str, Format]:
    """By name, in the order in which they are tried on a file."""
    formats = (each for client in all_clients() for each in client.formats)
    return {each.name: each for each in sorted(formats, key=lambda each: each.role)}


def format_named(name: str) -> Format:
    return all_formats()[name]


def reader_versions() -> dict[str, int]:
    """By format. No reader is loaded."""
    return {name: each.version for name, each in all_formats().items()}


def detectable(name: str | None = None) -> list[Format]:
    """The formats that a file's content can show. A client's name stands for all of its formats."""
    of_client = client_named(name).formats if name in CLIENTS else ()
    found = (each for each in all_formats().values() if each.role < Role.PLACED)
    return [each for each in found if name in (None, each.name) or each in of_client]


def session_folder(path: Path) -> tuple[Client, Path] | None:
    """The folder above `path` all of whose files belong to one session, and that session's client."""
    return next(((client, folder) for client in all_clients() if (folder := client.session_folder(path))), None)


def known_clients() -> str:
    """For a message: `A, B or C`."""
    *most, last = (client.title for client in all_clients() if client.name != ANY_CLIENT)
    return f"{', '.join(most)} or {last}"
