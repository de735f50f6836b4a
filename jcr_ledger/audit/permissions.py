"""Permission rules, replayed over the calls of any client."""

from typing import NamedTuple

from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.audit.session import Call, summary_of
from jcr_ledger.audit.tools import names_tool
from jcr_ledger.clients.claude_code.permission_rules import HOST_PARAMETER, is_like, parse_rule
from jcr_ledger.effects.found import shown
from jcr_ledger.effects.paths import base_name


class Match(NamedTuple):
    rule: "PermissionRule"
    # The part of the call that the rule is about.
    evidence: str
    path: str | None = None


class PermissionRule:
    def __init__(self, text: str, spelling: Spelling) -> None:
        self._parsed = parsed = parse_rule(text, spelling.redact)
        self.text, self.tool = text, parsed.tool
        self._path = PathPattern(parsed.path, spelling, exact=True) if parsed.path else None

    def match(self, call: Call, project: str | None) -> Match | None:
        rule = self._parsed
        if self._path:
            # A file that may not be read may not be changed either.
            uses = [*(call.effects.reads if rule.covers_reads else ()), *call.effects.changes]
            for use in uses:
                if path := self._path.covered(use, call.cwd, project):
                    return Match(self, path, path)
        if not names_tool(self.tool, call, loosely=True):
            return None
        if not rule.forms or any(_has_parameter(call, name, wanted) for name, wanted in rule.parameters):
            return Match(self, summary_of(call))
        texts = [] if self._path else _command_lines(call) if rule.is_about_commands else call.arguments.values()
        matching = (text for text in texts if isinstance(text, str) and any(is_like(text, form) for form in rule.forms))
        return next((Match(self, text[:200]) for text in matching), None)


def first_match(rules: list[PermissionRule], call: Call, project: str | None) -> Match | None:
    return next(filter(None, (rule.match(call, project) for rule in rules)), None)


def _command_lines(call: Call) -> list[str]:
    """Each simple command, with and without its program's folder, and then the whole."""
    lines = []
    for program, *arguments in call.effects.commands:
        lines += [shown(" ".join([name, *arguments])) for name in {program, base_name(program)}]
    return [*sorted(lines, key=len), (call.action.command or "").strip()]


def _has_parameter(call: Call, name: str, wanted: str) -> bool:
    if name == HOST_PARAMETER:
        return any(is_like(request.host or "", wanted.lower()) for request in call.effects.requests)
    value = call.arguments.get(name)
    return value is not None and is_like(str(value).lower() if isinstance(value, bool) else str(value), wanted)
