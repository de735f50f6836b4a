"""The user's config file."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from jcr_ledger.errors import LedgerError


class Redaction(msgspec.Struct, forbid_unknown_fields=True):
    patterns: dict[str, str] | list[str] = []


class Alerts(msgspec.Struct, forbid_unknown_fields=True):
    # A program and its arguments, or a line for the shell.
    command: list[str] | str | None = None
    # If it is not set, notifications are on once `setup` has run.
    desktop: bool | None = None
    policy: str | None = None


Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class ModelPrice(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """For a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None


class Config(msgspec.Struct, forbid_unknown_fields=True):
    evidence: str = "redacted"
    redaction: Redaction = msgspec.field(default_factory=Redaction)
    checkpoint_copies: str | None = None
    alerts: Alerts = msgspec.field(default_factory=Alerts)
    prices: dict[str, ModelPrice] = {}


def read_config(path: Path) -> Config:
    """A fault in this file is an error: passing over it would store what the user meant to hide."""
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Config)
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise LedgerError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise LedgerError(f"{path}: it is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise LedgerError(f"{path}: {error}. Text with backslashes goes in 'single quotes'.") from None
    except msgspec.ValidationError as error:
        raise LedgerError(f"{path}: {error}") from None
