"""A project's other files, such as its Makefile, which say what may have changed the one being recovered."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

from jcr_ledger.effects.found import is_known
from jcr_ledger.effects.paths import base_name, parents, resolve
from jcr_ledger.recover.calls import Moment
from jcr_ledger.recover.committed import Committed
from jcr_ledger.sources.moves import likely_path

_FOLDERS_UP, _BYTES_READ = 8, 1 << 18
WEB_ENDINGS = "js jsx ts tsx mjs cjs mts cts vue svelte astro json jsonc css scss less html md mdx yaml yml graphql"
# These languages come with a formatter.
_ALWAYS_FORMATTED = frozenset({"go", "rs", "ex", "exs", "heex", "dart", "zig", "tf", "gleam"})
# The endings that a formatter takes, the files that may set it up, and what they then hold.
_FORMATTERS = (
    (WEB_ENDINGS, ("package.json",), r"prettier|biome|oxfmt"),
    ("py pyi", ("pyproject.toml", "requirements.txt"), r"\bruff\b"),
    ("py pyi", ("ruff.toml", ".ruff.toml", "uv.lock"), r""),
    ("c cc cpp cxx h hh hpp", (".clang-format",), r""),
    ("rb rake", ("Gemfile",), r"rubocop|standard"),
    ("php", ("composer.json",), r"pint"),
)


def ending_of(path: str) -> str:
    return base_name(path).rpartition(".")[2]


def start_on_disk(path: str) -> str | None:
    """The first part of a file in the ledger, if it is on this machine."""
    with suppress(OSError, ValueError):
        if (local := likely_path(path)).is_file():
            with local.open("rb") as file:
                return file.read(_BYTES_READ).decode(errors="replace")
    return None


class ProjectFiles:
    def __init__(self, committed: Committed | None, in_ledger: Callable[[str, Moment], str | None]) -> None:
        self._committed, self._in_ledger, self._today = committed, in_ledger, cache(self._as_today)

    def nearest(self, folder: str, names: tuple[str, ...], until: Moment) -> Iterator[tuple[str, str]]:
        """The folder and text of each such file, from `folder` upwards. What calls showed of one then comes first."""
        for place in [folder, *reversed([*parents(folder)])][:_FOLDERS_UP] if is_known(folder) else ():
            for path in (resolve(name, place) for name in names):
                if (text := self._in_ledger(path, until) or self._today(path)) is not None:
                    yield place, text

    def has_formatter(self, path: str, until: Moment) -> bool:
        ending, folder = ending_of(path), resolve("..", path)
        return ending in _ALWAYS_FORMATTED or any(
            re.search(sign, text)
            for endings, names, sign in _FORMATTERS
            if ending in endings.split()
            for _, text in self.nearest(folder, names, until)
        )

    def _as_today(self, path: str) -> str | None:
        in_git = self._committed.text_of(path) if self._committed else None
        return start_on_disk(path) if in_git is None else in_git
