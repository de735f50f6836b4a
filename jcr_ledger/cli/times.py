"""The dates that options take."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from jcr_ledger.errors import InputError
from jcr_ledger.record.event import utc_text
from jcr_ledger.store.queries import Period

_AGO = re.compile(r"(\d{1,5}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(option: str, text: str, allow_span: bool = False) -> str:
    """A date, a time, or where allowed a span back from now such as `7d`. With no zone it is local time."""
    try:
        if allow_span and (ago := _AGO.fullmatch(text.strip())):
            return utc_text(datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])}))
        return utc_text(datetime.fromisoformat(text.strip()))
    except (ValueError, OverflowError, OSError):
        other = "a span such as 12h, 7d or 2w" if allow_span else "a time such as 2026-03-01T14:30Z"
        raise InputError(f"{option} {text}: give a date such as 2026-03-01, or {other}") from None


def parse_period(since: str | None, until: str | None) -> Period:
    """`--since` and `--until`. A date given to `--until` takes in the whole of that day."""
    end = until
    with suppress(ValueError, OverflowError):
        end = str(date.fromisoformat((until or "").strip()) + timedelta(days=1))
    start = None if since is None or since == "all" else parse_time("--since", since, allow_span=True)
    end = None if end is None else parse_time("--until", end, allow_span=True)
    if start and end and start >= end:
        raise InputError(f"--since {since} is not before --until {until}, so no time lies between them.")
    return Period(start, end)
