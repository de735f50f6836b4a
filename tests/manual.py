"""The pages of the manual, and the examples in them that are run.

In an `sh` block, each line that starts with `jcr-ledger` is run. In a `console` block, each `$ jcr-ledger` line is,
and must print the lines below it, if there are any. There `...` stands for any text, and spacing, times and
hexadecimal ids may differ. A `text` block is not run.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A date, a time of day, a duration, or an id.
_VARYING = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d(:[\d.]+)?|[\d.]+ m?s\b|\b[0-9a-f]{6,}(-[0-9a-f]+)*\b")


class Example(NamedTuple):
    command: str
    arguments: list[str]
    redirect: str | None
    shown: str


def blocks(page, language):
    return [body for name, body in BLOCK.findall(page.read_text("utf-8")) if name == language]


def examples_in(page):
    found = []
    for language, body in BLOCK.findall(page.read_text("utf-8").replace("\\\n", " ")):
        if language == "sh":
            found += body.splitlines()
        elif language == "console":
            found += re.split(r"^\$ ", body, flags=re.MULTILINE)
    return [_example(text) for text in found if text.startswith("jcr-ledger ")]


def _example(text):
    command, _, shown = text.partition("\n")
    words = shlex.split(command, comments=True)[1:]
    arguments, redirect = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    return Example(command, arguments, redirect, shown.strip())


def matches(shown, printed):
    parts = (re.escape(_steady(part)) for part in re.split(r"\.\.\.|…", shown))
    return bool(re.fullmatch(".*".join(parts), _steady(printed)))


def _steady(text):
    return _VARYING.sub("*", " ".join(text.split()))
