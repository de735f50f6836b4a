"""Helpers for tests of live capture: hook payloads that fit a transcript, and waiting for another process."""

import json
import sqlite3
import time

from jcr_ledger.capture.hook import record

AWS_KEY = "AKIA" + "QYLPMN5HHHFPZAM2"


def eventually(check, seconds=30):
    """Wait until `check` returns something true. The limit is generous, because it only ends a failing test."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        try:
            if found := check():
                return found
        except sqlite3.OperationalError:
            pass  # The ledger is not there yet.
        time.sleep(0.02)
    raise AssertionError("it never happened")


def payload(transcript, event, tool="Bash", call=None, **fields):
    """About the transcript's last call, unless another is named."""
    common = {"session_id": transcript.id, "transcript_path": transcript.file_name, "cwd": "/srv/shop"}
    named = {} if event == "PermissionRequest" else {"tool_use_id": call or transcript.last_call}
    return {**common, "hook_event_name": event, "tool_name": tool, **named, **fields}


def send(jcr, *payloads):
    for each in payloads:
        record(jcr.places.plain, json.dumps(each).encode())


def spooled(jcr):
    return b"".join(path.read_bytes() for path in sorted(jcr.places.spool.glob("*")))


def configure(jcr, text):
    jcr.folder.mkdir(parents=True, exist_ok=True)
    jcr.places.config.write_text(text)


def views(jcr):
    """What the views say, leaving out only the rows' places in the ledger."""
    found = {}
    for view in ("sessions", "timeline", "tool_calls", "file_changes", "lineage_edges", "token_usage", "agents"):
        names = jcr.column("SELECT name FROM pragma_table_info(?) WHERE name NOT GLOB '*seq'", view)
        found[view] = sorted(jcr.rows(f"SELECT {', '.join(names)} FROM {view}"), key=repr)
    return found
