"""Checks of which tools ran, under what authority, and for how long without a person."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from jcr_ledger.audit.findings import Finding, unknown, violation
from jcr_ledger.audit.permissions import PermissionRule, first_match
from jcr_ledger.audit.session import AuditedCall, Session, summary_of
from jcr_ledger.audit.tools import is_mcp, names_server, names_tool
from jcr_ledger.audit.turns import runs_of
from jcr_ledger.clients.records import string
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.effects.found import is_known

Name = Annotated[str, msgspec.Meta(pattern=r"\A[^(),]+\Z")]
if TYPE_CHECKING:
    Mode = str
else:
    Mode = Literal[*(mode for client in all_clients() for mode in client.modes)]

_UNCHECKED = [client.unchecked_mode for client in all_clients() if client.unchecked_mode]


def _calls(session: Session) -> Iterator[AuditedCall]:
    """The calls whose tool is known. A script whose source is gone may have held any."""
    for call in session.calls:
        call.was_missed |= call.is_script and call.input is None
        if is_known(call.tool):
            yield call


def _server_calls(session: Session) -> Iterator[AuditedCall]:
    for call in _calls(session):
        if is_mcp(call):
            yield call
        elif call.own_tool and (field := call.own_tool.server_field) and string(call.arguments.get(field)):
            yield replace(call, mcp_server=call.arguments[field])


def _about(words: str, evidence: str) -> str:
    return f"{words}: {evidence}" if evidence else words


def approved_tools(session: Session, approved: list[Name]) -> Iterator[Finding]:
    for call in _calls(session):
        is_runner = call.own_tool is not None and call.own_tool.runs_scripts
        if not (approved and is_runner) and not any(names_tool(name, call, loosely=False) for name in approved):
            yield violation("unapproved_tool", _about(f"{call.tool} is not an approved tool", summary_of(call)), call)


def denied_tools(session: Session, denied: list[PermissionRule]) -> Iterator[Finding]:
    for call in _calls(session):
        if match := first_match(denied, call, session.project):
            under = "" if match.rule.text == call.tool else f" (as {match.rule.text})"
            yield violation("denied_tool", _about(f"{call.tool} is denied{under}", match.evidence), call, match.path)


def approved_mcp_servers(session: Session, approved: list[Name]) -> Iterator[Finding]:
    for call in _server_calls(session):
        if not any(names_server(name, call, loosely=False) for name in approved):
            server = call.mcp_server or "A server with no name"
            yield violation("unapproved_mcp_server", f"{server} is not an approved MCP server", call)


def denied_mcp_servers(session: Session, denied: list[Name]) -> Iterator[Finding]:
    for call in _server_calls(session):
        if any(names_server(name, call, loosely=True) for name in denied):
            yield violation("denied_mcp_server", f"{call.mcp_server} is a denied MCP server", call)
        elif denied and call.mcp_server is None:
            yield unknown("denied_mcp_server", f"The capture does not name the server of {call.tool}", call)


def max_autonomous_turns(session: Session, limit: Annotated[int, msgspec.Meta(ge=0)]) -> Iterator[Finding]:
    shown_steps = [step for step in session.steps if step.actor == "agent"]
    for run in runs_of(session):
        if len(run.responses) > limit and not all(each.copied_from in session.audited for each in run.responses):
            over = run.responses[limit]
            # The mark of a response is not in the timeline, so the finding goes on the step just before it.
            before = (
                step for step in reversed(shown_steps) if step.source_id == over.source_id and step.seq <= over.seq
            )
            detail = f"{len(run.responses)} assistant turns without a person's input; the limit is {limit}"
            yield violation("max_autonomous_turns", detail, next(before, over))


def _names_of(mode: str) -> set[str]:
    """To run with no checks at all is the same thing in every client, whatever it is called there."""
    is_unchecked = any(mode == each.recorded for each in _UNCHECKED)
    return {*mode.split("/"), *(each.name for each in _UNCHECKED if is_unchecked)}


def denied_permission_modes(session: Session, denied: list[Mode]) -> Iterator[Finding]:
    """One finding each time that an agent enters such a mode."""
    current: dict[str | None, str] = {}
    for step in session.steps:
        mode = step.permission_mode
        if mode and mode != current.get(step.agent_id, current.get(None)):
            current[step.agent_id] = mode
            if not _names_of(mode).isdisjoint(denied):
                yield violation("denied_permission_mode", f"The session ran in the mode {mode}", step)
    if denied and session.calls and not current:
        yield unknown("denied_permission_mode", "The transcript does not record the permission mode")


def require_human_approval(session: Session, rules: list[PermissionRule]) -> Iterator[Finding]:
    """Approval must be shown. A call that ran with nothing to say who allowed it is a violation."""
    for call in _calls(session):
        # An edit that does not fit its file is turned away before anyone is asked.
        is_editor = call.own_tool is not None and call.action.kind == "edit"
        is_invalid = is_editor and call.outcome == "error" and call.decided_by in ("automatic", "unknown")
        only_waits = call.input is not None and call.action.only_waits
        if call.was_refused or is_invalid or only_waits or call.decided_by == "human":
            continue
        if match := first_match(rules, call, session.project):
            verdict, words = _without_approval(call)
            yield verdict("require_human_approval", _about(words, match.evidence), call, match.path)


def _without_approval(call: AuditedCall) -> tuple[Callable[..., Finding], str]:
    if call.decided_by == "human_or_hook":
        return unknown, f"{call.tool} was approved, but the transcript does not say whether by a person or a hook"
    if call.decided_by != "unknown":
        return violation, f"{call.tool} ran without a person's approval"
    if call.outcome in ("ok", "error") or call.shown_by == "script":
        return violation, f"Nothing shows that a person approved {call.tool}"
    return unknown, f"The transcript does not show whether {call.tool} was approved, or ran"


class Permissions(msgspec.Struct):
    """The `permissions` of a client's settings. What they allow or ask about is not enforced."""

    deny: list[PermissionRule] = []


def permissions(session: Session, settings: Permissions) -> Iterator[Finding]:
    for call in _calls(session):
        if match := first_match(settings.deny, call, session.project):
            detail = _about(f"{call.tool} matches the deny rule {match.rule.text}", match.evidence)
            yield violation("permissions_deny", detail, call, match.path)
