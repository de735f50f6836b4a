"""The policy in force at a Codex call, and the decider that the reader infers from it and records in the step.

A change to these answers changes steps, and so costs every user a new reading. Correct them in `deciders.py`.
"""

import re
import shlex
from collections.abc import Callable, Sequence

import msgspec

from jcr_ledger.clients.codex.tools import SHELL_TOOLS
from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.records import Json, as_json, obj, word
from jcr_ledger.effects.paths import is_absolute, parents

Authority = tuple[str | None, str | None]
Mark = Callable[[str], str]

UNKNOWN: Authority = (None, None)
_NEVER_ASKS = frozenset({
    "close_agent", "exec", "followup_task", "list_agents", "request_user_input", "resume_agent", "send_input",
    "send_message", "spawn_agent", "tool_search", "update_plan", "view_image", "wait", "wait_agent", "web_search",
    "write_stdin",
})  # fmt: skip
_UNCONFINED = ("danger-full-access", "external-sandbox")
# Codex may ask about these even when they would stay inside the sandbox.
_DANGEROUS = re.compile(r"rm(?<!\wrm)\s+-\w*f|sudo\s|git\s+(?:reset|rm|clean|push\s.{0,200}-f|branch\s+-[dD])")
_NOT_PLAIN = re.compile(r"[<>$`(){}*?\n]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"$`]*\"")
_TOKEN = re.compile(r"""[;&|]+|(?>[^\s;&|'"\\]|\\.|'[^']*'|"(?>[^"\\]|\\.)*+")++""")
_MAX_PREFIX = 12


class Settings(msgspec.Struct, omit_defaults=True):
    approval: str | None = None
    sandbox: str | None = None
    reviewer: str | None = None
    # Marks of the working folder and of each approved command prefix.
    folder: str | None = None
    prefixes: list[str] = []

    @property
    def mode(self) -> str | None:
        reviewer = None if self.reviewer == "user" else self.reviewer
        return "/".join(filter(None, (self.approval, self.sandbox, reviewer))) or None

    def update(self, context: Json) -> None:
        policy, sandbox = context.get("approval_policy"), obj(context.get("sandbox_policy"))
        self.approval = word(policy) or word(next(iter(obj(policy)), None)) or self.approval
        self.reviewer = word(context.get("approvals_reviewer")) or self.reviewer
        self.sandbox = word(sandbox.get("type") or sandbox.get("mode") or context.get("sandbox_policy")) or self.sandbox
        profile = obj(context.get("permission_profile"))
        if profile.get("type") == "disabled":
            self.sandbox = "danger-full-access"
        elif isinstance(entries := obj(profile.get("file_system")).get("entries"), list):
            can_write = any(obj(entry).get("access") == "write" for entry in entries)
            self.sandbox = "workspace-write" if can_write else "read-only"

    @property
    def is_confined(self) -> bool:
        return self.sandbox is not None and self.sandbox not in _UNCONFINED

    def approve(self, prefixes: Sequence[object], mark: Mark) -> None:
        self.prefixes = list(dict.fromkeys([*self.prefixes, *(mark(as_json(prefix)) for prefix in prefixes)]))


def is_escalated(arguments: Json) -> bool:
    asked = arguments.get("sandbox_permissions") in ("require_escalated", "with_additional_permissions")
    return asked or arguments.get("with_escalated_permissions") is True


def expected(
    settings: Settings, tool: str, arguments: Json, paths: Sequence[str], mark: Mark
) -> tuple[Authority, bool]:
    """Who lets this call run, if it runs; and whether that takes an approval, which may never come."""
    if tool in _NEVER_ASKS:
        return ("automatic", "Codex does not ask about this tool"), False
    if settings.approval is None or (tool != "apply_patch" and tool not in SHELL_TOOLS):
        return UNKNOWN, False
    in_mode: Authority = ("mode", f"inferred: no approval is needed under {settings.mode}")
    command = command_of(arguments) or ""
    matches = _prefix_matches(command, settings.prefixes, mark) if settings.prefixes else []
    if matches and all(matches):
        return ("rule", "inferred: matches an approved command prefix"), False
    if settings.approval == "never":
        return in_mode, False
    if settings.approval == "untrusted" or any(matches):
        return UNKNOWN, True
    if settings.is_confined and (is_escalated(arguments) or (paths and settings.sandbox == "read-only")):
        return approver(settings), True
    if settings.is_confined and any(_is_outside(path, settings, mark) for path in paths):
        return UNKNOWN, True
    if settings.approval not in ("on-request", "granular") or not settings.sandbox or _DANGEROUS.search(command):
        return UNKNOWN, True
    return in_mode, False


def _is_outside(path: str, settings: Settings, mark: Mark) -> bool:
    return is_absolute(path) and all(mark(parent) != settings.folder for parent in parents(path))


def approver(settings: Settings) -> Authority:
    if settings.reviewer in (None, "user"):
        return "human_or_hook", "inferred: it needed approval to leave the sandbox, and ran"
    return "mode", f"inferred: it needed approval under approvals_reviewer={settings.reviewer}, and ran"


def for_mcp(settings: Settings, read_only: object) -> Authority:
    if read_only is True:
        return "automatic", "readOnlyHint: Codex does not ask about read-only tools"
    if settings.approval == "never":
        return "mode", f"inferred: no approval is needed under {settings.mode}"
    return UNKNOWN


def _prefix_matches(command: str, prefixes: list[str], mark: Mark) -> list[bool]:
    """For each plain command in a list or pipeline, whether a rule covers it. Codex applies rules to nothing else."""
    if (commands := plain_commands(command, _MAX_PREFIX)) is None:
        return [any(mark(as_json([shell, "-lc", command])) in prefixes for shell in ("bash", "/bin/bash", "/bin/zsh"))]
    return [any(mark(as_json(words[:length])) in prefixes for length in range(1, len(words) + 1)) for words in commands]


def plain_commands(command: str, limit: int | None) -> list[list[str]] | None:
    """The first `limit` words of each command in a list or pipeline. None if the shell would do more than run them."""
    if len(command) > 10_000 or _NOT_PLAIN.search(_QUOTED.sub("", command)):
        return None
    commands: list[list[str]] = [[]]
    for token in _TOKEN.findall(command):
        if token in ("&&", "||", ";", "|"):
            commands.append([])
        elif limit is None or len(commands[-1]) < limit:
            commands[-1].append(_unquoted(token))
    return [words for words in commands if words]


def _unquoted(token: str) -> str:
    if "\\" not in token and _QUOTED.fullmatch(token):
        return token[1:-1]  # The usual case, for which `shlex` is slow.
    return "".join(shlex.split(token)) if "'" in token or '"' in token or "\\" in token else token
