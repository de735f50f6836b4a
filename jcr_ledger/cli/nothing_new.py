"""An import with nothing new, answered before click and the rest load. `import` prepares the answer."""

import sys
from pathlib import Path

from jcr_ledger.importer.unchanged import Inputs
from jcr_ledger.places import Places


def answer(arguments: list[str]) -> bool:
    """Return whether that was done. `arguments` are all but the word `import`; most options are left to click."""
    words, folders, ledger, as_json = iter(arguments), [], None, False
    for word in words:
        if word == "--json":
            as_json = True
        elif word == "--ledger" and (named := next(words, None)):
            ledger = Path(named)
        elif word.startswith("-"):
            return False
        else:
            folders.append(word)
    places = Places.find(ledger)
    form = "json" if as_json else "colour" if sys.stdout.isatty() and sys.platform != "win32" else "text"
    if not places.state.is_dir() or (known := Inputs(places, folders).known_answer(form)) is None:
        return False
    for stream, text in zip((sys.stderr, sys.stdout), known.split("\0"), strict=True):
        stream.write(text)
        stream.flush()
    return True
