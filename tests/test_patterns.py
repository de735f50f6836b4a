"""Regular expressions that every supported Python matches alike.

Before 3.11.5, which includes Debian 12's, a possessive repeat of a group can end in the middle of a failed round
(python/cpython#100061). Before 3.12.8 it can crash if the group captures (python/cpython#101955). Neither happens to an
atomic group without captures, so write `(?>ab|c)*+` and not `(?:ab|c)*+`.
"""

import gc
import pkgutil
import re
from importlib import import_module
from re import _compiler, _constants, _parser

import pytest

import datasette_plugins
import jcr_ledger
from jcr_ledger.privacy.spans import _LazyPattern


def parts_of(value):
    """Each operation in a parsed pattern, and its argument."""
    if isinstance(value, _parser.SubPattern):
        for operation, argument in value:
            yield operation, argument
            yield from parts_of(argument)
    elif isinstance(value, tuple | list):
        for each in value:
            yield from parts_of(each)


def is_safe(source, flags=0):
    parts = parts_of(_parser.parse(source, flags))
    repeated = [argument[2] for operation, argument in parts if operation is _constants.POSSESSIVE_REPEAT]
    return all(
        _compiler._simple(body)
        or (
            [operation for operation, _ in body] == [_constants.ATOMIC_GROUP]
            and not any(operation is _constants.SUBPATTERN and argument[0] for operation, argument in parts_of(body))
        )
        for body in repeated
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a*+[bc]++", True),
        ("(?>ab?c)*+", True),
        ("(?:ab?c)*+", False),
        ("x(?=(?:ab)?+)", False),
        ("(?>(x)|y)*+", False),
    ],
)
def test_the_check_tells_the_forms_apart(source, expected):
    assert is_safe(source) is expected


def test_no_pattern_repeats_a_group_in_a_way_that_older_pythons_get_wrong():
    for package in (jcr_ledger, datasette_plugins):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith(("__main__", "spark")):
                import_module(module.name)
    objects = gc.get_objects()
    sources = {(each.pattern, each.flags) for each in objects if type(each) is re.Pattern}
    sources |= {(each._source, 0) for each in objects if type(each) is _LazyPattern}
    assert len(sources) > 500
    assert [source for source, flags in sources if not is_safe(source, flags)] == []
