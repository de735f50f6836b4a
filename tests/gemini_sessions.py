"""Made-up Gemini CLI sessions, written as the client writes them."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from jcr_ledger.record.event import utc_text


class Gemini:
    def __init__(self, folder="/srv/shop", parent=None, has_context=True):
        self.id, self.parent, self.clock = str(uuid4()), parent, datetime(2026, 3, 2, 9, tzinfo=UTC)
        header = {"sessionId": self.id, "projectHash": "9f2c", "startTime": self.now(), "kind": "main"}
        self.records = [header | ({"kind": "subagent", "directories": [folder]} if parent else {})]
        self.context = f"<session_context>\n- **Workspace Directories:**\n  - {folder}\n</session_context>"
        if has_context and not parent:
            self.user(self.context, id="d04923d38bb0f6017037e74183378ef4")

    def now(self, seconds=0):
        self.clock += timedelta(seconds=seconds)
        return utc_text(self.clock)

    def add(self, record):
        self.records.append(record)
        return record

    def message(self, kind, content, after=2, **fields):
        return self.add({"id": str(uuid4()), "timestamp": self.now(after), "type": kind, "content": content, **fields})

    def user(self, text, **fields):
        return self.message("user", [{"text": text}], **fields)

    def reply(self, text="", **fields):
        tokens = {"input": 1000, "output": 40, "cached": 200, "thoughts": 10}
        return self.message("gemini", text, model="gemini-3-flash-preview", tokens=tokens, **fields)

    def call(self, name, args, output="", status="success", seconds=3, **fields):
        """A reply, the same with its call scheduled, and again with the call finished."""
        reply = self.reply()
        call = {"id": f"{name}__{uuid4().hex[:22]}", "name": name, "args": args, "timestamp": self.now()}
        self.add(reply | {"toolCalls": [call | {"status": "scheduled", "displayName": fields.get("displayName")}]})
        response = {"id": call["id"], "response": {"output" if status == "success" else "error": output}}
        ended = {"status": status, "timestamp": self.now(seconds), "result": [{"functionResponse": response}]}
        return self.add(reply | {"toolCalls": [call | ended | fields]})

    def run(self, command, output="Output: (empty)\nProcess Group PGID: 7", **options):
        return self.call("run_shell_command", {"command": command}, output, **options)

    def messages(self):
        return list({each["id"]: each for each in self.records if "id" in each}.values())

    def path(self, project="shop"):
        chats = Path.home() / ".gemini" / "tmp" / project / "chats"
        name = f"{self.parent.id}/{self.id}" if self.parent else f"session-2026-03-02T09-00-{self.id[:8]}"
        (chats / name).parent.mkdir(parents=True, exist_ok=True)
        return chats / f"{name}.jsonl"

    def write(self):
        self.path().write_text("".join(f"{json.dumps(each)}\n" for each in self.records), "utf-8")
        return self.path()

    def save(self, project="shop"):
        """As the one document of releases before 0.39."""
        path = self.path(project).with_suffix(".json")
        document = self.records[0] | {"lastUpdated": self.now(), "messages": self.messages()}
        path.write_text(json.dumps(document, indent=2), "utf-8")
        return path
