"""Whether any rule could apply to a command, told from its text. Worked out from the rules, so it misses none."""

import re
from collections import defaultdict
from collections.abc import Callable, Set
from functools import cache

from jcr_ledger.effects import remote
from jcr_ledger.effects.risks import credentials
from jcr_ledger.effects.risks.judge import RULE_LISTS
from jcr_ledger.effects.risks.patterns import Choices, Pattern

Test = Callable[[str], object]


def _patterns() -> dict[bytes, list[Pattern]]:
    """By the first word of a program's name: `manage` for `manage.py`."""
    found = defaultdict(list)
    for pattern in (pattern for rules in RULE_LISTS for rule in rules for pattern in rule.patterns):
        for program in pattern.programs:
            found[program.partition(".")[0].encode()].append(pattern)
    return dict(found)


_PATTERNS = _patterns()
_GOES_ELSEWHERE = frozenset(name.encode() for name in remote.NAMES)


def _sign(choice: str) -> str:
    """A regular expression that is found in any command which has this word of a pattern."""
    name = choice.lower().partition("=")[0]
    if re.fullmatch(r"-\w", name):
        return rf"-(?<![\w-]-)\w*{name[1]}"
    return re.escape(max(name.split("*"), key=len))


@cache
def _test(choices: Choices) -> Test:
    return re.compile("|".join(map(_sign, choices))).search


@cache
def _tests(program: bytes) -> list[list[Test]]:
    return [list(map(_test, pattern.needs)) for pattern in _PATTERNS[program]]


def may_be_risky(lowered: str, words: Set[bytes]) -> bool:
    """`words` are the command's runs of letters, digits, `-` and `_`."""
    if not _GOES_ELSEWHERE.isdisjoint(words) or credentials.may_be_named_in(lowered):
        return True
    for program in _PATTERNS.keys() & words:
        for tests in _tests(program):
            for test in tests:
                if not test(lowered):
                    break
            else:
                return True
    return False
