"""What the Copilot CLI reader remembers between records. It is stored, so it holds no free text."""

import msgspec

from jcr_ledger.clients.copilot_cli.usage import Meter
from jcr_ledger.clients.reader import Verdict


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    id: str | None
    key: str
    event: str | None = None
    tool: str | None = None
    agent: str | None = None
    # A mark of the shell that its input names.
    shell: str | None = None
    was_asked: bool = False
    hook_answered: bool = False
    decision: Verdict | None = None
    was_aborted: bool = False


class Planned(msgspec.Struct, array_like=True, gc=False):
    """A call that the model has asked for, and the client has not started."""

    line: int
    timestamp: str | None
    agent: str | None


class State(msgspec.Struct, omit_defaults=True):
    # Event ids: of the working folder, and of each agent's prompt. The main agent's name is empty.
    folder: str | None = None
    prompts: dict[str, str] = {}
    # By call id.
    planned: dict[str, Planned] = {}
    calls: dict[str, OpenCall] = {}
    # The call that each open request for permission is about, by the request's id.
    requests: dict[str, str] = {}
    # Commands that outlived their call, by a mark of their shell's id.
    shells: dict[str, OpenCall] = {}
    mode: str | None = None
    model: str | None = None
    # Whether this release saves each request for permission, and whether a hook could have answered in its place.
    saves_requests: bool = False
    has_hooks: bool = False
    meter: Meter = msgspec.field(default_factory=Meter)
