"""One thing that `setup` changes."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class SetupStep(NamedTuple):
    """With no `take`, there is nothing to change, and `text` says why."""

    part: str
    text: str
    take: Callable[[], None] | None = None
    path: Path | None = None
    # What the user must still do once it is taken.
    advice: str | None = None
    is_fault: bool = False
