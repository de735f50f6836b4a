"""Adding `hook` to a client's settings and taking it out again, leaving all else as it is."""

import codecs
import json
import os
import re
import shlex
import sys
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from jcr_ledger.capture.json_text import rewritten
from jcr_ledger.clients.hook_payloads import Hooks
from jcr_ledger.errors import LedgerError
from jcr_ledger.folders import FOLDER_VARIABLES
from jcr_ledger.trust.files import write_private

_OURS = re.compile(r"""(?:jcr-ledger(?:\.exe)?["']?|-m jcr_ledger) hook(?: --ledger .+?)?(?: \|\| true)?\Z""")


def command_for(hooks: Hooks, ledger: Path | None, platform: str) -> dict[str, Any]:
    """The fields of an entry that run `hook`. They name all they need, as a client may lack this shell's variables."""
    # -P, because the working folder is the agent's project, and nothing in it may be run as one of our modules.
    words = [Path(sys.executable).as_posix(), "-P", "-m", "jcr_ledger", "hook"]
    if ledger:
        words += ["--ledger", ledger.as_posix()]
    if platform == "win32" and hooks.takes_args:
        # No quoting suits both shells that the client may use there.
        return {"command": words[0], "args": words[1:]}
    if platform == "win32":
        # Without `&`, PowerShell takes a quoted path for a string, and runs nothing.
        return {"command": " ".join(["&", *map(_quoted_for_powershell, words)])}
    folders = {name: folder for name in FOLDER_VARIABLES if (folder := os.environ.get(name))}
    if folders:
        words = ["env", *(f"{name}={Path(folder).expanduser().resolve()}" for name, folder in folders.items()), *words]
    # Should jcr-ledger be removed and the hook left behind, the agent carries on.
    return {"command": f"{shlex.join(words)} || true"}


def _quoted_for_powershell(word: str) -> str:
    """It takes curly quotes for straight ones, so those are doubled too."""
    return word if re.fullmatch(r"[\w-]+", word) else "'" + re.sub("['\\u2018-\\u201b]", r"\g<0>\g<0>", word) + "'"


def install(hooks: Hooks, command: dict[str, Any], dry_run: bool = False) -> bool:
    """Returns whether the file had to change."""
    file = _SettingsFile(hooks.file())
    for event, seconds in hooks.timeouts.items():
        groups = file.settings.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if _is_ours(hook)]
        if not ours:
            # Last, because a client may know a trusted hook by its place in the list.
            groups.append({"hooks": (ours := [{}])})
        for hook in ours:
            hook.pop("args", None)
            hook.update(type="command", **command)
            hook.setdefault("timeout", seconds)
    return file.save(dry_run)


def uninstall(hooks: Hooks, dry_run: bool = False) -> bool:
    """Returns whether the file had to change. Only what this leaves empty is removed."""
    file = _SettingsFile(hooks.file())
    events = file.settings.get("hooks", {})
    for event, groups in list(events.items()):
        for group in list(groups):
            if any(map(_is_ours, group.get("hooks", []))):
                group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del events[event]
                if not events:
                    del file.settings["hooks"]
    return file.save(dry_run)


class Entry(NamedTuple):
    """What an installed hook runs."""

    program: str
    ledger: Path | None
    variables: dict[str, str]


def installed(hooks: Hooks) -> Entry | None:
    events = _SettingsFile(hooks.file()).settings.get("hooks", {})
    entries = (hook for groups in events.values() for group in groups for hook in group.get("hooks", []))
    if (hook := next(filter(_is_ours, entries), None)) is None:
        return None
    try:
        words = [hook["command"], *hook["args"]] if hook.get("args") else shlex.split(hook["command"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    words = [str(word) for word in words if word not in ("env", "&")]
    settings = list(takewhile(lambda word: re.match(r"\w+=", word), words))
    ledger = Path(words[words.index("--ledger") + 1]) if "--ledger" in words[:-1] else None
    return Entry(words[len(settings)], ledger, dict(each.partition("=")[::2] for each in settings))


def _is_ours(hook: Any) -> bool:
    if not isinstance(hook, dict):
        return False
    arguments = hook["args"] if isinstance(hook.get("args"), list) else []
    return _OURS.search(" ".join(map(str, (hook.get("command"), *arguments)))) is not None


class _SettingsFile:
    """Is saved with the layout, line ends, mode and link that it had."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._bytes = path.read_bytes() if path.exists() else b""
        self.settings = self._parse()

    def _parse(self) -> dict[str, Any]:
        try:
            settings = json.loads(self._bytes.decode("utf-8-sig").rstrip() or "{}")
        except UnicodeError:
            raise self._fault("it is not UTF-8") from None
        except json.JSONDecodeError as error:
            raise self._fault(f"line {error.lineno} is not valid JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise self._fault("it holds a value that is too large or too deeply nested") from None
        if not isinstance(settings, dict) or not isinstance(events := settings.get("hooks", {}), dict):
            raise self._fault('expected an object, with an object as its "hooks"')
        for event, groups in events.items():
            is_sound = isinstance(groups, list) and all(
                isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
            )
            if not is_sound:
                raise self._fault(f'expected "{event}" to be a list of objects, each with a list of "hooks"')
        return settings

    def _fault(self, cause: str) -> LedgerError:
        return LedgerError(f"{self._path}: {cause}. It was left as it is. Correct it and try again.")

    def save(self, dry_run: bool) -> bool:
        if (is_same := self.settings == self._parse()) or dry_run:
            return not is_same
        text = self._bytes.decode("utf-8-sig")
        content = rewritten(text if text.strip() else "{}\n", self.settings).encode(errors="backslashreplace")
        if self._bytes.startswith(codecs.BOM_UTF8):
            content = codecs.BOM_UTF8 + content
        real = self._path.resolve()
        mode = real.stat().st_mode if real.exists() else None
        write_private(real, content)
        if mode is not None:
            real.chmod(mode)
        return True
