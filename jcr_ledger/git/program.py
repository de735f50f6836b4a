"""Runs the `git` program so that it changes nothing, fetches nothing and starts no other program.

Arguments are our own constants, hashes that git printed, or what the user typed. Text from a transcript is only ever
compared with git's answers.
"""

import os
import subprocess
from pathlib import Path

from jcr_ledger.errors import InputError

_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch the objects that it lacks. An older git knows only the second variable.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
    # Or the GNU C library gives memory back after each large file, and git waits to be given it again.
    "MALLOC_TOP_PAD_": str(16 << 20),
}
_SETTINGS = (
    "core.fsmonitor=false", "core.quotePath=false", "color.ui=never", "log.showSignature=false", "log.showRoot=true",
    "i18n.logOutputEncoding=UTF-8", "diff.relative=false", "core.deltaBaseCacheLimit=24m",
)  # fmt: skip
# For every command that compares files.
NO_DIFF_PROGRAMS = ("--no-ext-diff", "--no-textconv")


class GitError(InputError):
    """Git is missing, or could not answer."""


def run_git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "--no-pager", *settings, *arguments],
            cwd=folder, env=os.environ | _ENVIRONMENT, input=stdin, capture_output=True,
        )  # fmt: skip
    except FileNotFoundError:
        raise GitError("This needs the `git` program, which is not on PATH.") from None
    if done.returncode:
        lines = as_text(done.stderr).strip().splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")
        if cause.startswith("not a git repository"):
            raise GitError(f"{folder} is not in a git repository. Run this in a checkout.")
        if "lazy fetch" in as_text(done.stderr) or "promisor remote" in cause:
            raise GitError("This is a partial clone, and lacks old contents that this needs. Nothing was fetched.")
        raise GitError(f"git {arguments[0]}: {cause}")
    return done.stdout


def as_text(output: bytes) -> str:
    return output.decode(errors="replace")
