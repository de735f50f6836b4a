"""What the address of a remote, the path of a folder and git's output say about a repository."""

import re
from typing import NamedTuple

from jcr_ledger.effects.paths import base_name, home_of, parents

# `scheme://host/path`, or `user@host:path`. Only the path is taken, so never a password.
_ADDRESS = re.compile(r"(?:(?:https?|ssh|git|git\+ssh)://[^/\s]+/|(?:[^/\s]+@)?[^/\\\s:]{2,}:(?!//)/?)([^\s?#@:]+)")
_ORIGIN = re.compile(r"^origin\s+(\S+) \((?:fetch|push)\)|^To (\S+)\n(?= [ +*=!-] | {3})", re.MULTILINE)
_ASKS_FOR_ORIGIN = re.compile(r"git (?:remote get-url origin|config (?:--get )?remote\.origin\.url)\s*")
_ADDRESS_LINE = re.compile(r"^(?:\w+://|\S+@)\S+$", re.MULTILINE)
_MAIN_WORKTREE = re.compile(r"^worktree (.+)\nHEAD |^(\S.*?) +[0-9a-f]{7,40} [\[(]", re.MULTILINE)
# A command with one of these may speak of another repository than that of its folder.
_ELSEWHERE = re.compile(r"\b(?:cd|pushd|ssh|docker|foreach|clone|subtree|Set-Location)\b|\s-C\b|--git-dir|GIT_DIR")
_OTHER_REMOTE = re.compile(r"git push(?: -\S+)* (?!origin\b)[a-z]")
# Where people and tools keep a repository's worktrees: app/.tool/worktrees/x, app/.worktrees/x and app-worktrees/x.
_WORKTREE = re.compile(r"(.*?[^\\/])(?:(?:[\\/]\.[\w-]+)?[\\/]\.?|[._-]+)worktrees[\\/][^\\/]")
# Tools that keep them in the home folder make a folder for each repository, some after one with a short id.
_IN_HOME = re.compile(
    r"[\\/](?:\.[\w-]+[\\/-]|\.)?(?:worktrees|conductor[\\/]workspaces)[\\/](?:[0-9a-f]{4,}[\\/])?[^\\/]+"
)


class Checkout(NamedTuple):
    """What is known of the git checkout that a folder lies in."""

    top: str | None = None
    # The top folder of the main checkout, if this is a worktree or a local clone of it.
    main: str | None = None
    # As `remote_name` gives it.
    remote: str | None = None


def remote_name(address: str) -> str | None:
    """`acme/shop`, however the host is reached. None for a folder, and for what is no address."""
    found = _ADDRESS.match(address.strip())
    return (found[1].strip("/").removesuffix(".git") or None) if found else None


def checkout_in_output(command: str, output: str) -> Checkout | None:
    """What git printed about the repository of the folder that a command ran in."""
    if _ELSEWHERE.search(command) or _OTHER_REMOTE.search(command):
        return None
    address = None
    if found := _ORIGIN.search(output):
        address = found[1] or found[2]
    elif _ASKS_FOR_ORIGIN.fullmatch(command) and (found := _ADDRESS_LINE.search(output)):
        address = found[0]
    main = _MAIN_WORKTREE.search(output) if "git worktree list" in command else None
    remote = remote_name(address) if address else None
    return Checkout(None, main and (main[1] or main[2]), remote) if remote or main else None


def main_checkout(folder: str) -> str | None:
    """The folder that stands for the repository, if the path is that of a worktree in a usual place."""
    home = home_of(folder)
    if home and (found := _IN_HOME.match(folder, len(home))):
        return folder[: found.end()]
    return found[1] if (found := _WORKTREE.match(folder[:4096])) and found[1] != home else None


def folders_around(folder: str) -> list[str]:
    """The folder and those above it, innermost first, short of a home folder."""
    home = home_of(folder) or ""
    return [folder, *reversed([each for each in parents(folder) if len(each) > len(home)][:32])]


def short_name(repository: str) -> str:
    return base_name(repository).removesuffix(".git").lower()
