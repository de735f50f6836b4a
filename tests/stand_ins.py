"""Programs that only note how they were called, on a PATH that holds nothing else of this machine's."""

import json
import sys
from datetime import UTC, datetime, timedelta

import pytest

_SOURCE = """#!{python} -SI
import json, sys
text = sys.stdin.read() if {reads} else None
with open({log!r}, "a") as log:
    log.write(json.dumps([sys.argv[1:], text]) + "\\n")
if {refuses!r} in sys.argv:
    sys.exit("it was refused")
"""


class StandIn:
    """It fails whenever one of its arguments is the word that it `refuses`."""

    def __init__(self, folder, name, refuses=None, reads=False):
        self.path, self._log = folder / name, folder / f"{name}.log"
        self.path.write_text(_SOURCE.format(python=sys.executable, log=str(self._log), refuses=refuses, reads=reads))
        self.path.chmod(0o755)

    def _entries(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]] if self._log.exists() else []

    @property
    def calls(self):
        return [arguments for arguments, _ in self._entries()]

    @property
    def inputs(self):
        return [text for _, text in self._entries()]


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    """Makes one. Where this is imported, no test can reach this machine's service manager or desktop."""
    if sys.platform == "win32":
        pytest.skip("the stand-in programs are POSIX scripts")
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return lambda name, **options: StandIn(folder, name, **options)


def ago(**span):
    return datetime.now(UTC) - timedelta(**span)
