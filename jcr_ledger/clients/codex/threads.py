"""Which thread a Codex rollout is part of, and whose subagent that thread is."""

from jcr_ledger.clients.reader import UUID, Identity, digest_of
from jcr_ledger.clients.records import Json, identifier, obj, string


def is_flat_header(record: Json) -> bool:
    """The first line of the oldest rollouts, which has no type."""
    if "type" in record or "id" not in record:
        return False
    return "instructions" in record or "git" in record or record.keys() == {"id", "timestamp"}


def identity_of(opening: Json, name: str) -> Identity:
    """`opening` is the first record, and `name` the file's, which holds the thread's id if the header is lost."""
    meta = opening if is_flat_header(opening) else {}
    if opening.get("type") == "session_meta":
        meta = obj(opening.get("payload"))
    thread = identifier(meta.get("id"))
    if not thread:
        named = UUID.search(name)
        return Identity(named[0]) if named else Identity(f"codex-{digest_of(opening)}", guessed=True)
    segment = ""
    if base := obj(meta.get("history_base")):
        # One thread can be rewound to the same point twice, so the base alone does not name the file.
        segment = digest_of(base.get("thread_id"), base.get("end_ordinal_exclusive"), opening.get("timestamp"))
    parent, root = parent_of(meta), identifier(meta.get("session_id"))
    if parent in (None, thread):
        return Identity(thread, None, segment)
    return Identity(root if root and root != thread else str(parent), thread, segment)


def agent_label(meta: Json) -> str | None:
    spawn = _spawn(meta)
    label = spawn.get("agent_path") or spawn.get("agent_role") or spawn.get("agent_nickname")
    return string(label or meta.get("thread_source")) or None


def is_delegated(meta: Json) -> bool:
    """Whether Codex itself started the thread. Older reviews, for one, do not name the thread that they serve."""
    return "subagent" in obj(meta.get("source")) or meta.get("thread_source") in ("subagent", "guardian_review")


def _spawn(meta: Json) -> Json:
    return obj(obj(obj(meta.get("source")).get("subagent")).get("thread_spawn"))


def parent_of(meta: Json) -> str | None:
    """The thread that started this one, if it is a subagent's."""
    forked_from = meta.get("forked_from_id") if "subagent" in obj(meta.get("source")) else None
    return identifier(meta.get("parent_thread_id") or _spawn(meta).get("parent_thread_id") or forked_from)
