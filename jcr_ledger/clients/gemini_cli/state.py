"""What the Gemini CLI reader remembers between records. It is stored, so it holds no free text."""

import msgspec

from jcr_ledger.clients.reader import Tokens


class Message(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A message that is still part of the conversation."""

    # Of its steps, to mark if it is taken back.
    events: list[str] = []
    is_prompt: bool = False
    has_text: bool = False


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    key: str
    event: str
    tool: str
    # A mark of its input.
    given: str
    # The status of the result that was emitted.
    ended: str | None = None


class Replay(msgspec.Struct, array_like=True, gc=False):
    """The client is writing the conversation again under new ids, as it does when it compresses it."""

    began: str | None
    # It was started over from its first message, and not from a new summary.
    is_whole: bool = False


class State(msgspec.Struct, omit_defaults=True):
    # Event ids.
    folder: str | None = None
    prompt: str | None = None
    # The line that names the folder.
    workspace: int | None = None
    # The latest messages, by a mark of their id, and the time of the newest.
    messages: dict[str, Message] = {}
    latest: str = ""
    calls: dict[str, OpenCall] = {}
    # The last usage, and its message.
    usage: tuple[str, Tokens] | None = None
    # Marks of the latest texts in the user's role, and of the title.
    said: list[str] = []
    title: str | None = None
    replay: Replay | None = None
