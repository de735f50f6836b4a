"""`verify --sources`: the files on disk against the ledger."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import click

from jcr_ledger.cli.terminal import plain, print_more
from jcr_ledger.versions.on_disk import STATUSES, OnDisk

LISTED = 20
_WORDS = {
    "rewritten": "rewritten since the last import",
    "unknown": "not comparable without the earlier privacy key",
    "rewound": "rewound by the client",
    "converted": "saved with other line endings",
    "expired": "gone, probably expired",
    "unlocated": "not in the clients' folders, with no path kept to look elsewhere",
}


def sources_document(sources: list[OnDisk]) -> dict[str, Any]:
    counts = Counter(each.status for each in sources)
    files = [asdict(each) for each in sources if each.status != "unchanged"]
    return {**{status: counts[status] for status in STATUSES}, "files": files}


def print_sources(sources: list[OnDisk]) -> None:
    counts = Counter(each.status for each in sources)
    tally = ", ".join(f"{count:,} {_WORDS.get(status, status)}" for status, count in counts.items())
    click.echo(f"\nSources on disk: {tally or 'none'}.")
    for status, colour in (("rewritten", "red"), ("gone", "yellow"), ("expired", None)):
        named = [each for each in sources if each.status == status]
        for each in named[:LISTED]:
            click.secho(plain(f"  {status:<9}  {each.path} (session {each.session_id})"), fg=colour)
        print_more(len(named) - LISTED, "--json")
    if counts["rewritten"]:
        click.echo("Run `jcr-ledger import`, then `jcr-ledger diff SESSION`, to see what changed.")
