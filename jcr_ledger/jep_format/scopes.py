"""Scopes of authority, which can only narrow as they are passed on."""

from jcr_ledger.jep_format.lines import Json

LISTS = ("actions", "resources")
EXPIRY = "valid_until"


def malformation(scope: Json) -> str | None:
    for name in LISTS:
        values = scope.get(name, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            return f"{name} must be a list of strings"
    if scope.get(EXPIRY) is not None and type(scope[EXPIRY]) is not int:
        return f"{EXPIRY} must be whole seconds since 1970"
    return None


def has_expired(scope: Json, now: int) -> bool:
    return type(until := scope.get(EXPIRY)) is int and until <= now


def widening(scope: Json, parent: Json) -> str | None:
    """How `scope` goes beyond `parent`, if it does."""
    if why := malformation(scope) or malformation(parent):
        return why
    for name in LISTS:
        if added := sorted(set(scope.get(name, ())) - set(parent.get(name, ()))):
            return f"the parent's {name} do not include {', '.join(added)}"
    limit, until = parent.get(EXPIRY), scope.get(EXPIRY)
    if limit is not None and (until is None or until > limit):
        return f"{EXPIRY} must be given, and be no later than the parent's {limit}"
    for name in sorted((scope.keys() | parent.keys()) - {*LISTS, EXPIRY}):
        if name not in scope or name not in parent or scope[name] != parent[name]:
            return f"{name} must be carried over from the parent unchanged"
    return None
