"""What both `hook` and the readers need to know of a payload. `hook` runs on every call, so this imports little."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module

from jcr_ledger.clients.packages import CLIENTS
from jcr_ledger.quick_typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

# The events that add to a transcript, and the seconds after which a client should give up on `hook`.
# No more events than these, since each costs the agent a moment. Clients allow little time at a session's end.
TIMEOUTS = {"PreToolUse": 10, "PermissionRequest": 10, "PostToolUse": 10, "PreCompact": 30, "SessionEnd": 3}

# The field that `hook` and `proxy` add to what they record.
CAPTURE = "jcr_ledger"

# Every step's basis starts like this.
FROM_HOOK = "hook payload "
ANNOUNCED = FROM_HOOK + "PreToolUse"
ASKED = FROM_HOOK + "PermissionRequest"
RAN = FROM_HOOK + "PostToolUse"
CHANGED = RAN + ", with another input"
READ_ONLY = RAN + ': "Read-only file system"'
NOT_PERMITTED = RAN + ': "not permitted" or "Permission denied"'


class Hooks(NamedTuple):
    """How `hook` is installed in a client, and knows the client's payloads."""

    # What its payloads are spooled as.
    format: str
    # The JSON file whose `hooks` object lists, by event, the commands to run.
    file: Callable[[], "Path"]
    # The events that we want, each with its timeout in seconds.
    timeouts: Mapping[str, int]
    # Whether this client sent a payload. It must be false for another's, even if that one ran this client's hooks.
    sent: Callable[[dict[str, Any]], bool]
    # Whether an entry can list `args`, and so needs no shell.
    takes_args: bool = False
    # The fields of a tool's response that show its outcome. They are kept under every evidence policy.
    outcome_fields: tuple[str, ...] = ()
    # What the user must still do once it is installed.
    advice: str | None = None


def known_hooks() -> Iterator[Hooks]:
    """One at a time, so that the clients after a payload's sender need not load."""
    for package in CLIENTS.values():
        name = f"{package}.hook_settings"
        try:
            yield import_module(name).HOOKS
        except ModuleNotFoundError as error:
            if error.name != name:
                raise


def sender_of(payload: dict[str, Any]) -> Hooks | None:
    """The hooks of the client that sent this. None if it is no payload, or comes from a program that we do not know."""
    if not isinstance(payload.get("hook_event_name"), str) or not isinstance(payload.get("session_id"), str):
        return None
    known = known_hooks()
    if isinstance(capture := payload.get(CAPTURE), dict) and "format" in capture:
        return next((hooks for hooks in known if hooks.format == capture["format"]), None)
    return next((hooks for hooks in known if hooks.sent(payload)), None)


def transcript_parts(payload: dict[str, Any]) -> list[str]:
    """The folders and then the name of a payload's transcript, whichever system it is from."""
    return str(payload.get("transcript_path") or "").replace("\\", "/").split("/")


def essence(tool_input: Any) -> Any:
    """What makes two inputs the same. From one payload to the next, clients trim a command and drop its description."""
    if not isinstance(tool_input, dict) or not isinstance(command := tool_input.get("command"), str):
        return tool_input
    return {**tool_input, "command": command.strip(), "description": None}
