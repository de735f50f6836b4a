"""Made-up Copilot CLI sessions, written as the client writes them."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from jcr_ledger.record.event import utc_text


class Copilot:
    def __init__(self, folder="/srv/shop", version="1.0.102"):
        self.id, self.records, self.clock = str(uuid4()), [], datetime(2026, 3, 2, 9, tzinfo=UTC)
        self.add("session.start", sessionId=self.id, copilotVersion=version, context={"cwd": folder})

    def add(self, kind, /, **data):
        self.clock += timedelta(seconds=1)
        self.records.append({"type": kind, "data": data, "id": str(uuid4()), "timestamp": utc_text(self.clock)})
        return self

    def prompt(self, text, **data):
        return self.add("user.message", content=text, **data)

    def start(self, tool, arguments, **data):
        self.call_id = f"call_{uuid4().hex[:22]}"
        self.add("assistant.message", toolRequests=[{"toolCallId": self.call_id, "name": tool, "arguments": arguments}])
        return self.add("tool.execution_start", toolCallId=self.call_id, toolName=tool, arguments=arguments, **data)

    def ask(self, kind=None, source=None, **request):
        self.add("permission.requested", permissionRequest={"toolCallId": self.call_id}, **request)
        answer = {"toolCallId": self.call_id, "result": {"kind": kind}, "decisionSource": source}
        return self.add("permission.completed", **answer) if kind else self

    def end(self, content="", error=None, **result):
        ending = {"error": {"message": content, "code": error}} if error else {"result": {"content": content, **result}}
        return self.add("tool.execution_complete", toolCallId=self.call_id, success=not error, **ending)

    def run(self, command, output="\n<shellId: 0 completed with exit code 0>"):
        return self.start("bash", {"command": command}).end(output)

    def write(self, name=None):
        path = Path.home() / ".copilot" / "session-state" / (name or f"{self.id}/events.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{json.dumps(each)}\n" for each in self.records), "utf-8")
        return path
