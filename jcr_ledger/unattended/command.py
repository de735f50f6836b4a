"""How a service starts `watch`. It has none of the shell's variables, so those that matter are written down."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.registry import all_clients
from jcr_ledger.folders import APP, FOLDER_VARIABLES
from jcr_ledger.processes import OWN_PROGRAM

# The folders in which `uvx` and `pipx run` keep a program for a while.
_PASSING = ("/uv/archive-v", "/uv/cache/archive-v", "/.cache/pipx/", "/caches/pipx/", "/pipx/.cache/")
# Where a push finds its credentials. Keys themselves are never written into a unit.
_AWS_FILES = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")


class Command(NamedTuple):
    program: list[str]
    arguments: list[str]
    variables: dict[str, str]


def watch_command(ledger: Path | None) -> Command:
    variables = {"HOME": str(Path.home()), "PATH": os.pathsep.join(_absolute_path_entries())}
    for name in (*FOLDER_VARIABLES, *_AWS_FILES, *(name for client in all_clients() for name in client.variables)):
        if value := os.environ.get(name):
            path = Path(value).expanduser()
            # A client may take a relative name from a folder of its own.
            variables[name] = str(path.absolute()) if name in FOLDER_VARIABLES or path.exists() else str(path)
    return Command(_program(), ["watch", *(["--ledger", str(ledger)] if ledger else [])], variables)


def _absolute_path_entries() -> list[str]:
    return [folder for folder in dict.fromkeys(os.get_exec_path()) if Path(folder).is_absolute()]


def _program() -> list[str]:
    """The launcher on the PATH, with its links left as they are: an upgrade may move what they point to."""
    launcher, own = shutil.which(APP), Path(sysconfig.get_path("scripts"), APP)
    if launcher and Path(launcher).resolve() in (own.resolve(), Path(sys.argv[0]).resolve()):
        return [str(Path(launcher).absolute())]
    return OWN_PROGRAM


def is_passing_install() -> bool:
    return any(folder in Path(sys.prefix).as_posix().lower() for folder in _PASSING)
