"""The names of `typing` that `hook` needs, without the eighth of its time that loading `typing` would take.

Type checkers see the real ones.
"""

__all__ = ["TYPE_CHECKING", "Any", "NamedTuple", "cast"]

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, NamedTuple, cast
else:
    from collections import namedtuple

    Any = object

    def cast(_type, value):
        return value

    class _MakesNamedTuples(type):
        def __new__(cls, name, bases, body):
            declared = super().__new__(cls, name, (), body)
            if not bases:
                return declared
            fields = declared.__annotations__
            defaults = [body[field] for field in fields if field in body]
            made = namedtuple(name, fields, defaults=defaults, module=declared.__module__)
            for key, method in body.items():
                if key not in fields and not key.startswith("__"):
                    setattr(made, key, method)
            return made

    class NamedTuple(metaclass=_MakesNamedTuples):
        pass
