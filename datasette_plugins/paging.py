"""One page of a long list."""

from typing import NamedTuple


class Window(NamedTuple):
    """`total` is None where the list is too costly to count, and then `has_more` says whether it goes on."""

    skip: int
    size: int
    shown: int
    total: int | None = None
    has_more: bool = False

    @property
    def newer(self) -> int | None:
        return max(0, self.skip - self.size) if self.skip else None

    @property
    def older(self) -> int | None:
        goes_on = self.has_more if self.total is None else self.skip + self.size < self.total
        return self.skip + self.size if goes_on else None
