"""The commands of a script in an older rollout, which has no record of them but the script's source and output."""

import re

from jcr_ledger.clients.actions import InnerCall
from jcr_ledger.clients.codex.javascript import inner_calls
from jcr_ledger.clients.codex.outcomes import exited, script_refusal
from jcr_ledger.clients.codex.tools import SHELL_TOOLS
from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.effects.found import is_known

MAX_COMMANDS = 100

_FIELDS = ("cmd", "command", "workdir", "sandbox_permissions", "justification")
# A command's result, where the script prints it whole. One that is still running has a session and no exit code.
_RESULT = re.compile(
    r'"wall_time_seconds":\s*[\d.e-]+,\s*"(?:exit_code":\s*(-?\d{1,9})|session_id")'
    r"|^Exit code: (-?\d{1,9})\nWall time: ",
    re.MULTILINE,
)


def commands_in(source: str, output: str) -> list[tuple[InnerCall, Verdict | None]]:
    """Each command that the source spells out, and how it ended if the output shows that."""
    calls = inner_calls(source)
    return [
        (call._replace(arguments={name: call.arguments[name] for name in _FIELDS if name in call.arguments}), verdict)
        for call, verdict in zip(calls, _verdicts(source, output, len(calls)), strict=True)
        if call.tool in SHELL_TOOLS and (command := command_of(call.arguments)) and is_known(command)
    ][:MAX_COMMANDS]


def _verdicts(source: str, output: str, calls: int) -> list[Verdict | None]:
    if calls == 1 and (refused := script_refusal(output)):
        return [refused]
    # A command's own output could read like a result. Looking for plain words is much quicker than the search.
    may_show = ".output" not in source and ('"wall_time_seconds"' in output or "Exit code: " in output)
    codes = [whole or plain for whole, plain in _RESULT.findall(output)] if may_show else []
    if len(codes) != calls:
        return [None] * calls
    return [exited(int(code)) if code else None for code in codes]
