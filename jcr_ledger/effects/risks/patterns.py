"""The patterns in which rules name commands, such as `kubectl|oc delete|drain !--local`.

The first word names the program. Each further word is one of these, and `|` parts alternatives:

    delete, delete-*    the next operand, in any case; `*` stands for any text
    ...                 any number of operands
    -f, --force         an option, wherever it stands; `-f` is also found in `-rf`
    -X=delete           an option with that value, however the two are joined
    HUSKY=0             a variable with that value
    !word, !--option    an operand or option that must stand nowhere

Operands after the pattern's last are ignored. No list says which options take a value, so an operand that follows an
option may be passed over: `kubectl delete` matches `kubectl -n prod delete`, but not `kubectl get delete`.
"""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from jcr_ledger.effects.found import Run

ANY_OPERANDS = "..."

_VARIABLE = re.compile(r"[A-Z_]+=")
_LETTERS = re.compile(r"-[a-zA-Z0-9]+")

Choices = tuple[str, ...]


class Pattern:
    def __init__(self, text: str) -> None:
        programs, *words = text.split()
        self.programs = programs.split("|")
        self._operands: list[Choices] = []
        self._required: list[Choices] = []
        self._forbidden: list[Choices] = []
        for word in words:
            is_anywhere = word.startswith("-") or _VARIABLE.match(word)
            group = self._forbidden if word[0] == "!" else self._required if is_anywhere else self._operands
            group.append(tuple(word.removeprefix("!").split("|")))
        plain = (each for each in self._operands if each != (ANY_OPERANDS,) and "*" not in "".join(each))
        # A command that matches has one of these words, unless there are none. Most are ruled out by this alone.
        self.keywords = frozenset(next(plain, ()))

    @property
    def needs(self) -> list[Choices]:
        """A command that matches has one of each of these."""
        return [choices for choices in (*self._operands, *self._required) if choices != (ANY_OPERANDS,)]

    def fits(self, run: Run) -> bool:
        return run.program in self.programs and self.matches(run.words, run.variables)

    def matches(self, words: Sequence[str], variables: Mapping[str, str]) -> bool:
        """Whether the words after the first fit. The caller has compared the program."""

        def holds(choices: Choices) -> bool:
            return any(_stands_in(choice, words, variables) for choice in choices)

        return all(map(holds, self._required)) and self._has_operands(words) and not any(map(holds, self._forbidden))

    def _has_operands(self, words: Sequence[str]) -> bool:
        # How many of the pattern's operands may have been matched so far.
        reached, wanted = {0}, self._operands
        for before, word in pairwise(words):
            if not reached or len(wanted) in reached:
                break
            if not word.startswith("-"):
                reached |= {at + 1 for at in reached if wanted[at] == (ANY_OPERANDS,)}
                may_be_value = before.startswith("-") and "=" not in before
                stays = {at for at in reached if may_be_value or wanted[at] == (ANY_OPERANDS,)}
                reached = stays | {at + 1 for at in reached if any(_like(word, each) for each in wanted[at])}
        return len(wanted) in reached


def _like(word: str, glob: str) -> bool:
    return fnmatchcase(word.lower(), glob) if "*" in glob else word.lower() == glob


def _stands_in(choice: str, words: Sequence[str], variables: Mapping[str, str]) -> bool:
    name, equals, value = choice.partition("=")
    if _VARIABLE.match(choice):
        return name in variables and _like(variables[name], value)
    if not choice.startswith("-"):
        return any(_like(word, choice) for word in words[1:])
    is_letter = len(name) == 2
    for word, after in pairwise([*words[1:], ""]):
        if name[1:] not in word:
            continue
        given, joined, rest = word.partition("=")
        is_bundled = is_letter and name[1] in word and _LETTERS.fullmatch(word)
        if given == name or is_bundled:
            attached = word.partition(name[1])[2] if is_bundled else rest
            if not equals or _like(attached if attached or joined else after, value):
                return True
    return False


def patterns(lines: str) -> list[Pattern]:
    return [Pattern(line.strip()) for line in lines.splitlines() if line.strip()]
