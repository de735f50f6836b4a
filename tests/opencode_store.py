"""Made-up opencode sessions, written to a database or to JSON files as opencode writes them."""

import json
import sqlite3
from pathlib import Path

START = 1_772_442_000_000
RUN_RULES = [{"permission": name, "pattern": "*", "action": "deny"} for name in ("question", "plan_enter", "plan_exit")]
TOKENS = {"total": 1250, "input": 1000, "output": 40, "reasoning": 10, "cache": {"read": 200, "write": 0}}

_SCHEMA = """
    PRAGMA journal_mode = wal;
    PRAGMA synchronous = off;
    CREATE TABLE session (
      id PRIMARY KEY, parent_id, directory, title, version, permission, share_url, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
    CREATE TABLE event (aggregate_id, seq INTEGER PRIMARY KEY, type, data);
    CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
    CREATE TABLE credential (id, value);
"""


class Database:
    """Its connection stays open, as a running opencode's does, so new rows lie in the log."""

    def __init__(self, path):
        self.path, self.now = Path(path), START
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript(_SCHEMA)

    def tick(self, ms=10):
        self.now += ms
        return self.now

    def new_id(self, prefix):
        return f"{prefix}_{self.tick() % (1 << 36):09x}001Aa1Bb2Cc3Dd4Ee"

    def session(self, name="ses_main", parent=None, run=False, version="1.19.5", title="Shop work"):
        rules, now = json.dumps(RUN_RULES) if run else None, self.tick()
        row = (name, parent, "/srv/shop", title, version, rules, None, now, now)
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        return Session(self, name)

    def write_files(self, folder, per_project=False):
        """The same sessions as the `storage` folder had them."""

        def write(path, data):
            (file := Path(folder, f"{path}.json")).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(data, indent=2))

        for name, parent, cwd, title, version, rules, _, made, updated in self.db.execute("SELECT * FROM session"):
            data = {"id": name, "parentID": parent, "directory": cwd, "title": title, "version": version}
            data |= {"permission": rules and json.loads(rules), "time": {"created": made, "updated": updated}}
            write(f"session/{'info' if per_project else 'project'}/{name}", data)
        above = "session/" if per_project else ""
        for name, session, _, _, data in self.db.execute("SELECT * FROM message"):
            write(f"{above}message/{session}/{name}", {"id": name, "sessionID": session, **json.loads(data)})
        for name, message, session, _, _, data in self.db.execute("SELECT * FROM part"):
            path = f"session/part/{session}/{message}/{name}" if per_project else f"part/{message}/{name}"
            write(path, {"id": name, "sessionID": session, "messageID": message, **json.loads(data)})
        return Path(folder)


class Session:
    def __init__(self, store, name):
        self.store, self.db, self.id = store, store.db, name
        self.message = self.asked = self.part = None

    def _event(self, kind, **data):
        row = (self.id, f"{kind}.1", json.dumps({"sessionID": self.id, "time": self.store.now, **data}))
        self.db.execute("INSERT INTO event (aggregate_id, type, data) VALUES (?, ?, ?)", row)

    def save_message(self, data, name=None):
        self.message = (name := name or self.store.new_id("msg")), data
        row = (name, self.id, data["time"]["created"], self.store.tick(), json.dumps(data))
        self.db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        self._event("message.updated", info={"id": name, "sessionID": self.id, **data})

    def save_part(self, data, name=None):
        self.part = (name := name or self.store.new_id("prt")), data
        row = (name, self.message[0], self.id, self.store.now, self.store.tick(), json.dumps(data))
        self.db.execute("REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?)", row)
        self._event("message.part.updated", part={"id": name, "messageID": self.message[0], **data})
        return self

    def user(self, *parts):
        self.db.execute("UPDATE session SET time_updated = ? WHERE id = ?", (self.store.tick(), self.id))
        self.save_message({"role": "user", "time": {"created": self.store.now}, "agent": "build"})
        self.asked = self.message[0]
        for part in parts:
            self.save_part(part)
        return self

    def prompt(self, text):
        return self.user({"type": "text", "text": text})

    def begin(self):
        data = {"role": "assistant", "parentID": self.asked, "agent": "build", "path": {"cwd": "/srv/shop"}}
        self.save_message({**data, "modelID": "claude-sonnet-4-5", "time": {"created": self.store.tick()}})
        return self

    def end(self, **fields):
        name, data = self.message
        time = {**data["time"], "completed": self.store.tick()}
        self.save_message({**data, "time": time, "tokens": TOKENS, **fields}, name)
        return self

    def start(self, tool, given, call_id=None):
        part = {"type": "tool", "tool": tool, "callID": call_id or f"call_{self.store.tick():022x}"}
        self.save_part({**part, "state": {"status": "pending", "input": {}}})
        return self.update(status="running", input=given, time={"start": self.store.now})

    def update(self, **state):
        name, data = self.part
        return self.save_part({**data, "state": {**data["state"], **state}}, name)

    def finish(self, ms=20, output="", error=None, **metadata):
        ending = {"status": "error", "error": error} if error else {"status": "completed", "output": output}
        time = {**self.part[1]["state"]["time"], "end": self.store.tick(ms)}
        return self.update(**ending, metadata=metadata, time=time)

    def call(self, tool, given, **ending):
        return self.begin().start(tool, given).finish(**ending).end()

    def run(self, command, **ending):
        return self.call("bash", {"command": command}, **{"exit": 0, **ending})

    def say(self, text):
        time = {"start": self.begin().store.now, "end": self.store.tick()}
        return self.save_part({"type": "text", "text": text, "time": time}).end(finish="stop")

    def undo(self):
        """Delete the last turn, as the prompt after `/undo` does."""
        sql = "SELECT id FROM message WHERE session_id = ? AND id >= ?"
        for (name,) in self.db.execute(sql, (self.id, self.asked)).fetchall():
            self.db.execute("DELETE FROM part WHERE message_id = ?", (name,))
            self.db.execute("DELETE FROM message WHERE id = ?", (name,))
            self._event("message.removed", messageID=name)
        return self

    def fork(self, name):
        fork, names = self.store.session(name), {}
        for old, data in self.db.execute(
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY id", (self.id,)
        ).fetchall():
            data = json.loads(data)
            fork.save_message({**data, "parentID": names.get(data.get("parentID"))})
            names[old] = fork.message[0]
            for (part,) in self.db.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (old,)).fetchall():
                fork.save_part(json.loads(part))
        return fork


def exported(jcr, session, form="transcript"):
    jcr("export", session, "--format", form, "-o", "exported", "--force")
    return Path("exported").read_text("utf-8")
