"""docs/remotes.md, from nothing to an encrypted backup and the team page, in a real shell."""

import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from manual import ROOT, blocks
from remotes import remote_bytes

PROMPT = "The staging disk is 97% full"


@pytest.mark.parametrize("store", ["folder", "bucket"])
def test_the_page_leads_to_a_backup_and_to_the_team_page(store, request, home, monkeypatch):
    remote = request.getfixturevalue("s3").new_remote() if store == "bucket" else Path("remote").absolute()
    for client in ("claude", "codex"):
        shutil.copytree(ROOT / "examples" / "transcripts" / client, home / f".{client}")
    script, count = re.subn(r"(?m)^REMOTE=.*", f"REMOTE='{remote}'", "".join(blocks(ROOT / "docs/remotes.md", "bash")))
    assert count == 1
    # The command of this checkout, and a browser that opens nothing.
    Path("bin").mkdir()
    for name, body in {"jcr-ledger": f'exec "{sys.executable}" -m jcr_ledger "$@"', "xdg-open": "", "open": ""}.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    with subprocess.Popen(["bash", "-euo", "pipefail", "-c", script], **options) as shell:
        try:
            printed = ""
            while (line := shell.stdout.readline()) and not line.startswith("http://"):
                printed += line
            assert line, printed
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            page = opener.open(line.strip()).read().decode()
            incident = re.search(r'class="concern" href="([^"#]+)', page)[1]
            session = opener.open(line.partition("/?")[0] + incident).read().decode()
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGTERM)
    assert "Cloned and verified" in printed and "1 ledger: 1 verified" in printed
    assert "laptop-1" in page and "rm -rf public/uploads" in page and PROMPT in session
    if store == "folder":
        assert PROMPT.encode() not in remote_bytes(remote)
