"""What the Claude Code reader remembers between records. It is stored, so it holds no free text."""

import msgspec

from jcr_ledger.clients.claude_code.typed_ahead import Queue
from jcr_ledger.clients.reader import Tokens


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    id: str | None
    key: str
    event: str | None = None
    tool: str | None = None
    agent: str | None = None
    # What a permission hook answered, `allow` or `deny`.
    hook_said: str | None = None
    server: str | None = None


class Thread(msgspec.Struct, array_like=True, gc=False):
    """A line of conversation: whose it is, and the prompt that it answers."""

    agent: str | None = None
    prompt: str | None = None


class State(msgspec.Struct, omit_defaults=True):
    thread: Thread | None = None
    last_uuid: str | None = None
    # Threads that another has cut in on, by their last record. Inline subagents and second terminals do that.
    paused: dict[str, Thread] = {}
    # Subagents seen through their parent's records, by agent id.
    relayed: dict[str, Thread] = {}
    # The start of each recent prompt's uuid, by that of the record before it. A second prompt there is a rewind.
    prompts_after: dict[str, str] = {}
    # Calls that have no result yet, and the keys of results that came before their call. Both by call id.
    calls: dict[str, OpenCall] = {}
    early_results: dict[str, str] = {}
    # Calls that went on in the background, by task id.
    tasks: dict[str, OpenCall] = {}
    # In a stream, failed calls that the closing record may yet list as refused.
    failed: dict[str, OpenCall] = {}
    # The key and the last usage of recent responses, by message id.
    responses: dict[str, tuple[str, Tokens]] = {}
    queue: Queue = msgspec.field(default_factory=Queue)
    mode: str | None = None
    # A mark of the title.
    title: str | None = None
    named_by_user: bool = False
    has_folder: bool = False
    has_origin: bool = False
    has_own_records: bool = False
    # How many steps had neither an id nor a time.
    unnamed: int = 0
