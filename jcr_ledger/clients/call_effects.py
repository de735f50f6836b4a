"""What a tool call does to files and networks, as far as its input shows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from jcr_ledger.clients.actions import Action, Edit, Replacement
from jcr_ledger.clients.records import Json
from jcr_ledger.clients.registry import all_clients, client_named
from jcr_ledger.effects import patches, windows
from jcr_ledger.effects.found import UNKNOWN, Effects, Risk, Scope, is_known, shown
from jcr_ledger.effects.network import http_request
from jcr_ledger.effects.paths import is_windows
from jcr_ledger.effects.prefilter import may_matter
from jcr_ledger.effects.risks.guards import agent_rules
from jcr_ledger.effects.risks.judge import risks_of
from jcr_ledger.effects.risks.own_files import AgentPaths
from jcr_ledger.effects.shell import follow

MAX_STORED_VALUE = 2000


class Effect(NamedTuple):
    """The label of a `file` is its change, of a `web` request its kind, method and origin, and of a `risk` its kind and
    severity.
    """

    kind: str
    label: str
    value: str
    folder: str | None = None


def effects_of(action: Action, cwd: str | None) -> Effects:
    """Everything that can be told of a call. A script has no effects but those of its calls."""
    scope = Scope.at(cwd)
    _follow(action, scope, prefiltered=False)
    return scope.effects


def call_effects(client: str | None, tool: str, server: str | None, arguments: Json, cwd: str | None) -> list[Effect]:
    """What the views need of a call: the known files that it changes, its requests and its risks."""
    return listed(followed(client, client_named(client).classify(tool, server, arguments), cwd))


def followed(
    client: str | None, action: Action, cwd: str | None, branches: Mapping[str | None, str] | None = None
) -> Effects:
    """As much of a call, and of the calls in its script, as `listed` needs."""
    scope = Scope.at(cwd)
    scope.effects.branches.update(branches or {})
    _follow(action, scope, prefiltered=True)
    if action.script and action.script.may_matter(_may_matter):
        for call in action.script.calls():
            _follow(client_named(client).classify(*call), scope, prefiltered=True)
    return scope.effects


def listed(found: Effects, project: str | None = None) -> list[Effect]:
    has_any = found.changes or found.reads or found.requests or found.runs
    return list(dict.fromkeys(_listed(found, project))) if has_any else []


def stored_risk(label: str, evidence: str | None, cwd: str | None) -> Risk:
    """A risk that was recorded for a call whose input is not kept. Version 0.1.0 recorded no severity."""
    kind, _, severity = label.partition(" ")
    if not severity and evidence and kind in ("recursive_delete", "force_push", "sudo"):
        again = risks_in(effects_of(Action("shell", evidence, "posix"), cwd))
        severity = min((risk.severity for risk in again if risk.kind == kind), default="routine")
    return Risk(kind, evidence or "", "routine" if severity == "routine" else "high", cwd)


def risks_in(effects: Effects, project: str | None = None) -> list[Risk]:
    """Every client's files count, whichever client made the call."""
    return risks_of(effects, _agent_paths(), project)


@cache
def _agent_paths() -> AgentPaths:
    clients = all_clients()
    unchecked = [command for client in clients for command in client.unchecked_commands]
    settings = [command for client in clients for command in client.settings_commands]
    return AgentPaths([client.own_paths for client in clients if client.own_paths], agent_rules(unchecked, settings))


def _may_matter(command: str) -> bool:
    agents, lowered = _agent_paths(), command.lower()
    return may_matter(command) or agents.may_name_credentials(lowered) or agents.may_run_one(lowered)


def storable(text: str) -> str:
    return shown(text)[:MAX_STORED_VALUE].replace("\0", "\N{SYMBOL FOR NULL}")


def _listed(effects: Effects, project: str | None) -> Iterator[Effect]:
    for use in effects.changes:
        if is_known(use.path):
            yield Effect("file", use.action, storable(use.path))
    for request in effects.requests:
        if is_known(origin := request.origin or ""):
            yield Effect("web", f"{request.kind} {request.method} {origin[:300]}", storable(request.target))
    for kind, evidence, severity, folder in risks_in(effects, project):
        yield Effect("risk", f"{kind} {severity}", storable(evidence), folder and storable(folder))


def _follow(action: Action, scope: Scope, prefiltered: bool) -> None:
    """If `prefiltered`, work whose result `listed` would not give is skipped."""
    if action.folder:
        scope = scope.inside(action.folder)
    if action.kind == "shell":
        _run(action, scope, prefiltered)
    if action.operation:
        scope.operate(action.operation)
    for edit in action.edits:
        _edit(edit, scope, UNKNOWN if prefiltered else _added(edit))
    for path in action.reads:
        scope.read(path)
    for request in action.requests:
        if request.kind == "http":
            http_request(scope, request.method, request.target)
        else:
            scope.request(*request)


def _run(action: Action, scope: Scope, prefiltered: bool) -> None:
    command = action.command
    if command is None:
        scope.gap("what the call runs is not recorded")
    elif patches.is_only_a_patch(command):
        scope.effects.commands.append([patches.PROGRAM])
        patches.apply_patch(scope, command)
    elif not prefiltered or _may_matter(command):
        if action.dialect == "powershell" or (action.dialect == "native" and is_windows(scope.cwd)):
            command = windows.as_shell(command)
        follow(command, scope.inside())


def _edit(edit: Edit, scope: Scope, added: str) -> None:
    if edit.change in ("move", "copy"):
        follow(["mv" if edit.change == "move" else "cp", "--", edit.path, edit.destination or UNKNOWN], scope)
    elif edit.recursive:
        scope.change(edit.change, edit.path, recursive=True)
    else:
        patches.change_file(scope, edit.change, edit.path, edit.destination, added)


def _added(edit: Edit) -> str:
    if edit.patch is not None:
        return patches.added_lines(edit.patch)
    if edit.replacements:
        return "\n".join(map(_added_by, edit.replacements))
    return UNKNOWN if edit.content is None else edit.content


def _added_by(replacement: Replacement) -> str:
    """The lines that the new text has and the old text lacks."""
    old, new, _ = replacement
    if not old:
        return UNKNOWN if new is None else new
    had, lines = Counter(old.split("\n")), []
    for line in (new or "").split("\n"):
        had[line] -= 1
        if had[line] < 0:
            lines.append(line)
    return "\n".join(lines)
