"""How a long job that nobody asked for, such as an upgrade, gets word to whoever is waiting for it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

# Is told how much is done, and how much there is.
Progress = Callable[[int, int], None]


class Display:
    """Shows nothing. The command line puts one of its own in this one's place."""

    def bar(self, title: str) -> AbstractContextManager[Progress]:
        return nullcontext(lambda done, total: None)

    def note(self, message: str) -> None:
        pass


display = ContextVar("display", default=Display())  # noqa: B039
