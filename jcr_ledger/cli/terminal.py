"""Printing. Transcript text goes through `plain`, so that it can never drive the terminal."""

import csv
import json
import re
import shutil
import sys
from collections.abc import Container, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import click

MINUTE, SECOND = "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"

# Control characters, and the marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_LAYOUT = re.compile("[\t\n]")
_NAMED_FOLDERS = 15


def plain(text: object, one_line: bool = True) -> str:
    """Text with each control character spelled out."""
    shown = _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))
    return _LAYOUT.sub(" ", shown) if one_line else shown


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 160


def clip(text: str, columns: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= columns else set_cell_size(text, columns - 1) + "…"


def local_time(timestamp: str | None, layout: str) -> str:
    try:
        return datetime.fromisoformat(timestamp or "").astimezone().strftime(layout)
    except (ValueError, OverflowError, OSError):
        return ""


def fail(message: str) -> None:
    click.echo(f"{click.style('Error:', fg='red', bold=True)} {plain(message, one_line=False)}", err=True)


def refuse(message: str) -> NoReturn:
    """End with a finding, as when the evidence is broken."""
    fail(message)
    raise SystemExit(1)


def note(message: str) -> None:
    click.echo(plain(message), err=True)


def note_folders(doing: str, folders: list[str], if_absent: str) -> None:
    """Some clients have a deep folder for each session, so of very many only the shortest are named."""
    named = sorted(folders, key=len)[:_NAMED_FOLDERS]
    for folder in filter(named.__contains__, folders):
        note(f"{doing} {folder}" + ("" if Path(folder).exists() else f" ({if_absent})"))
    if len(folders) > len(named):
        note(f"{doing} {len(folders) - len(named):,} more")


def note_waiting() -> None:
    note("Waiting for another jcr-ledger to finish writing…")


def print_labelled(label: str, text: str, colour: str | None = None, err: bool = False) -> None:
    click.echo(f"{click.style(f'{label:<10}', fg=colour, bold=True)} {plain(text)}", err=err)


def print_more(hidden: int, option: str, indent: str = "  ") -> None:
    """The last line of a list, if it was cut short."""
    if hidden > 0:
        click.secho(f"{indent}and {hidden:,} more; {option} lists them", dim=True)


def print_result(as_json: bool, sentence: str, **facts: object) -> None:
    if as_json:
        print_json(facts)
    else:
        click.echo(plain(sentence))


def print_csv(headings: Sequence[str], rows: Iterable[Iterable[object]], one_line: bool) -> None:
    from jcr_ledger.replay.spreadsheet import as_cell

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(headings)
    for row in rows:
        writer.writerow(as_cell(plain(value, one_line)) if isinstance(value, str) else value for value in row)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    columns: int | None = None,
    fixed: int = 0,
    to_right: Container[int] = (),
) -> None:
    """Given `columns`, the widest text after the first `fixed` gives way until it fits.

    Numbers go to the right, and so do the columns in `to_right`.
    """
    from rich.cells import cell_len

    rows = list(rows)
    cells = [
        [plain(heading) for heading in headings],
        *(["" if value is None else plain(value) for value in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    is_number = [at in to_right or any(isinstance(row[at], int | float) for row in rows) for at in range(len(headings))]
    if columns:
        widths = [min(each, columns) for each in widths]
        while sum(widths) + 2 * (len(widths) - 1) > columns and max(widths[fixed:]) > 8:
            widths[widths.index(max(widths[fixed:]), fixed)] -= 1
    for number, row in enumerate(cells):
        parts = []
        for cell, size, is_right in zip(row, widths, is_number, strict=True):
            cell = clip(cell, size)
            padding = " " * (size - cell_len(cell))
            parts.append(padding + cell if is_right else cell + padding)
        click.secho("  ".join(parts).rstrip(), bold=number == 0 or None)


def print_written(session_id: str, output: Path, size: int, as_json: bool) -> None:
    print_result(as_json, f"Wrote {output} ({size:,} bytes)", session_id=session_id, path=str(output), bytes=size)
