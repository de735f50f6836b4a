"""Preparing what `nothing_new` will print, with the very functions that would have printed it."""

from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import click

from jcr_ledger.importer.unchanged import Inputs


def prepare_answers(inputs: Inputs, tell: Callable[[bool], None]) -> None:
    """`tell` prints all that an import with nothing new prints, as JSON if it is given true."""
    context = click.get_current_context()
    answers, colour = {}, context.color
    for form in ("json", "text", "colour"):
        context.color = form == "colour"
        with redirect_stderr(StringIO()) as notes, redirect_stdout(StringIO()) as output:
            tell(form == "json")
        answers[form] = f"{notes.getvalue()}\0{output.getvalue()}"
    context.color = colour
    inputs.note_answers(answers)
