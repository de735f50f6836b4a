"""What an audit can say about a step, for the timeline and the graph to show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Mark(NamedTuple):
    """A flag on a step. `kind` is `violation`, `risk`, `routine` for a lesser risk, or `fault` for a failed hash."""

    kind: str
    label: str
    detail: str = ""


# By event id.
Marks = Mapping[str, Sequence[Mark]]
