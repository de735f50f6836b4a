"""Comparisons of versions, as JSON and for a terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import click

from jcr_ledger.cli.terminal import clip, plain, print_more, width
from jcr_ledger.clients.records import as_json
from jcr_ledger.store.kept import values_in
from jcr_ledger.versions.diff import VERDICTS, Change, Diff, changed_fields, first_record, tally
from jcr_ledger.versions.housekeeping import housekeeping

LISTED = 50
_KINDS = {"removed": ("-", "red"), "added": ("+", "green"), "changed": ("~", "yellow"), "moved": (">", "cyan")}
_CONTEXT = 20


def _totals(diffs: list[Diff]) -> tuple[str, dict[str, int]]:
    counts = sum((Counter(diff.counts()) for diff in diffs), Counter[str]())
    verdict = max((diff.verdict for diff in diffs), key=VERDICTS.index, default="identical")
    return verdict, {kind: counts[kind] for kind in _KINDS}


def _shown(diff: Diff, show_all: bool) -> list[Change]:
    """What was lost or altered comes before what was added."""
    if show_all:
        return diff.with_texts(diff.changes)
    first = {id(change) for change in sorted(diff.changes, key=lambda change: change.kind == "added")[:LISTED]}
    return diff.with_texts([change for change in diff.changes if id(change) in first])


def _fields(diff: Diff, change: Change) -> list[tuple[str, Any, Any]]:
    if change.kind != "changed":
        return []
    return changed_fields(
        first_record(diff.old.format, change.old_text), first_record(diff.new.format, change.new_text)
    )


def diff_document(diffs: list[Diff], show_all: bool) -> dict[str, Any]:
    verdict, counts = _totals(diffs)
    habits = {housekeeping(diff) for diff in diffs if diff.verdict == "history-rewritten"}
    comparisons = [
        {
            "old": diff.old.name,
            "new": diff.new.name,
            "verdict": diff.verdict,
            **diff.counts(),
            "housekeeping": housekeeping(diff),
            "lines": [_entry(diff, change) for change in _shown(diff, show_all)],
        }
        for diff in diffs
    ]
    return {
        "verdict": verdict,
        **counts,
        "housekeeping": habits.pop() if len(habits) == 1 else None,
        "files": comparisons,
    }


def _entry(diff: Diff, change: Change) -> dict[str, Any]:
    line = change.old or change.new
    return {
        "change": change.kind,
        "old_line": change.old and change.old.number,
        "new_line": change.new and change.new.number,
        "uuid": line and line.label.id,
        "type": line and line.label.type,
        "fields": [path for path, _, _ in _fields(diff, change)],
        "old_text": None if change.old_text is None else change.old_text.decode(errors="replace"),
        "new_text": None if change.new_text is None else change.new_text.decode(errors="replace"),
    }


def print_diffs(diffs: list[Diff], show_all: bool) -> None:
    verdict, counts = _totals(diffs)
    styled = click.style(verdict, fg="red" if verdict == "history-rewritten" else "green", bold=True)
    click.echo(f"{styled}: {tally(counts) or 'no line differs'}")
    for diff in diffs:
        if diff.verdict == "history-rewritten" or (show_all and diff.changes):
            click.secho(plain(f"\n{diff.old.name} → {diff.new.name}"), bold=True)
            if habit := housekeeping(diff):
                click.echo(f"This looks like housekeeping: {habit}.")
            shown = _shown(diff, show_all)
            for change in shown:
                for line in _change_lines(diff, change):
                    click.secho(clip(plain(line[:1000]), width()), fg=_KINDS[change.kind][1])
            print_more(len(diff.changes) - len(shown), "--all", indent="")


def _change_lines(diff: Diff, change: Change) -> Iterator[str]:
    line, side = (change.old, diff.old) if change.old else (change.new, diff.new)
    text = change.old_text if change.old else change.new_text
    place = f"line {line.number if line else ''}"
    if change.kind == "moved" and change.new:
        place += f" → {change.new.number}"
    if text is None:
        said = "(its text is not kept)"
    else:
        said = " ".join(values_in(side.format, text)[-1:]) or text.decode(errors="replace") or "(blank)"
    yield "  ".join(filter(None, (f"{_KINDS[change.kind][0]} {place}", line and line.label.type, said)))
    fields = _fields(diff, change)
    for path, before, after in fields:
        yield from _both_values(path, as_json(before), as_json(after))
    if change.kind == "changed" and not fields:
        if change.old_text == change.new_text:
            yield "    it differs only in text that is redacted"
        else:
            yield f"    now {(change.new_text or b'').decode(errors='replace')}"


def _both_values(path: str, before: str, after: str) -> Iterator[str]:
    """From just before the place where they part."""
    shared = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), 0)
    start = max(0, shared - _CONTEXT)
    cut = "…" if start else ""
    yield f"    {path}"
    yield f"      was {cut}{before[start:]}"
    yield f"      now {cut}{after[start:]}"
