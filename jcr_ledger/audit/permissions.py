"""Permission rules, replayed over the calls of any client."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.audit.session import AuditedCall, summary_of
from jcr_ledger.audit.tools import names_tool
from jcr_ledger.clients.claude_code import permission_rules as syntax
from jcr_ledger.effects import windows
from jcr_ledger.effects.found import UNKNOWN, FileUse, Scope, shown
from jcr_ledger.effects.paths import base_name, parents


class Match(NamedTuple):
    rule: "PermissionRule"
    # The part of the call that the rule is about.
    evidence: str
    path: str | None = None


class PermissionRule:
    def __init__(self, text: str, spelling: Spelling) -> None:
        self._parsed = parsed = syntax.parse_rule(text, spelling.redact, spelling.anchor)
        self.text, self.tool = text, parsed.tool
        self._path = PathPattern(parsed.path, spelling, exact=True) if parsed.path else None
        self._forms = set(map(parsed.as_compared, parsed.forms))

    def match(self, call: AuditedCall, project: str | None, later: Sequence["PermissionRule"]) -> Match | None:
        """The `later` rules of the same list may exempt some of this one's files."""
        rule = self._parsed
        if self._path and self._path.is_exemption:
            return None
        if self._path and (path := next(self._paths(self._path, call, project, later), None)):
            return Match(self, path, path)
        if not names_tool(self.tool, call, loosely=True):
            return None
        if not rule.forms or any(_has_parameter(call, name, wanted) for name, wanted in rule.parameters):
            return Match(self, summary_of(call))
        texts = [] if self._path else _command_lines(call) if rule.is_about_commands else call.arguments.values()
        return next((Match(self, text[:200]) for text in texts if isinstance(text, str) and self._names(text)), None)

    def _names(self, text: str) -> bool:
        compared = self._parsed.as_compared(text)
        return any(syntax.is_like(compared, form) for form in self._forms)

    def _paths(
        self, pattern: PathPattern, call: AuditedCall, project: str | None, later: Sequence["PermissionRule"]
    ) -> Iterator[str]:
        # A file that may not be read may not be changed either.
        for use in [*(_reads(call) if self._parsed.covers_reads else ()), *call.effects.changes]:
            # A path in a folder that is not known may well lie in the project.
            placed = use._replace(path=f"{call.cwd}/{use.path}") if call.cwd and use.path[:1] == UNKNOWN else use
            path = pattern.covered(placed, call.cwd, project)
            if path and not self._is_exempt(pattern, path, (call.cwd, project), later):
                yield use.path if path == placed.path else path

    def _is_exempt(
        self, pattern: PathPattern, path: str, folders: tuple[str | None, ...], later: Sequence["PermissionRule"]
    ) -> bool:
        """As in gitignore, nothing in a folder that is blocked as a whole can be exempted."""
        of_same_kind = (rule._path for rule in later if rule._parsed.covers_reads == self._parsed.covers_reads)
        exemptions = [each for each in of_same_kind if each and each.is_exemption and self._parsed.is_relative]
        if not exemptions:
            return False
        blocked = next((each for each in parents(path) if pattern.matches(each, *folders)), path)
        return any(each.matches(blocked, *folders) for each in exemptions)


def first_match(rules: list[PermissionRule], call: AuditedCall, project: str | None) -> Match | None:
    return next(filter(None, (rule.match(call, project, rules[at + 1 :]) for at, rule in enumerate(rules))), None)


def _reads(call: AuditedCall) -> list[FileUse]:
    folder = call.own_tool and syntax.listed_folder(call.tool, call.input or {})
    return [FileUse("read", Scope.at(call.cwd).path(folder))] if folder else call.effects.reads


def _command_lines(call: AuditedCall) -> list[str]:
    """Each simple command, with and without its program's folder, and then the whole."""
    lines = []
    for before, (program, *arguments) in pairwise([[""], *call.effects.commands]):
        # A Windows command is followed by the POSIX one that has its effect, which the agent did not write.
        if before[0].lower() not in windows.NAMES:
            lines += [shown(syntax.command_line([name, *arguments])) for name in {program, base_name(program)}]
    return [*sorted(lines, key=len), (call.action.command or "").strip()]


def _has_parameter(call: AuditedCall, name: str, wanted: str) -> bool:
    if name == syntax.HOST_PARAMETER:
        return any(request.host and syntax.is_in_domain(request.host, wanted) for request in call.effects.requests)
    value = call.arguments.get(name)
    return value is not None and syntax.is_like(str(value).lower() if isinstance(value, bool) else str(value), wanted)
