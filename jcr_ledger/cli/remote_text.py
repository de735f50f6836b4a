"""Words for what a remote holds."""

from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.terminal import MINUTE, local_time, note, plain
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.remote.anchor import Anchor
    from jcr_ledger.remote.manifest import TextChoice
    from jcr_ledger.remote.settings import Remote


def what_text_does(choice: "TextChoice", sessions: int | None = None) -> str:
    if choice.mode == "none":
        return "Text: none. No prompt, command, path or title leaves."
    parts = [f"encrypted for {', '.join(choice.recipients)}" if choice.recipients else "not encrypted"]
    if sessions is not None:
        parts.insert(0, f"of {count_of(sessions, 'session')}")
    ends = {"from": choice.since, "before": choice.until}
    if period := " and ".join(f"{word} {local_time(time, MINUTE)}" for word, time in ends.items() if time):
        parts.append(f"only {period}")
    return f"Text: {', '.join(parts)}."


def warn_of_versions(remote: "Remote") -> None:
    if remote.keeps_versions:
        note(
            f"Warning: {remote.address} keeps old versions, so erased text stays there until they expire. "
            f"Add a lifecycle rule that expires noncurrent versions under {remote.name}/text/."
        )


def anchor_document(anchor: "Anchor") -> list[dict[str, object]]:
    return [
        {"name": name, "pushes": last.number, "events": last.checkpoint.size, "pushed_at": last.manifest.pushed_at}
        for name, last in anchor.newest.items()
    ]


def print_anchor(anchor: "Anchor", events: int, is_broken: bool) -> None:
    if is_broken:
        if len(anchor.newest) > 1:
            click.echo(plain(f"It was pushed as {', '.join(anchor.newest)}. After a restore, --name checks one alone."))
        return
    for name, last in anchor.newest.items():
        later = events - last.checkpoint.size
        click.echo(
            plain(
                f"It extends {count_of(last.number, 'checkpoint')} pushed as {name}, the last on "
                f"{local_time(last.manifest.pushed_at, MINUTE)}."
                + (f" Not pushed yet: {count_of(later, 'event')}." if later else "")
            )
        )
