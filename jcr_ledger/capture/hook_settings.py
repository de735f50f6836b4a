"""Adding `hook` to a client's settings and taking it out again, leaving all else as it is."""

import codecs
import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

from jcr_ledger.capture.hook import IMPORT_ON
from jcr_ledger.errors import LedgerError
from jcr_ledger.trust.files import write_private

# Only the events that add to the transcript, since each costs the agent a moment.
_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", *IMPORT_ON)
_WHERE_WE_LIVE = ("JCR_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
_OURS = re.compile(r"""(?:jcr-ledger(?:\.exe)?["']?|-m jcr_ledger) hook(?: --ledger .+?)?(?: \|\| true)?\Z""")


class Client(NamedTuple):
    title: str
    variable: str
    folder: str
    file: str
    events: tuple[str, ...]

    @property
    def settings(self) -> Path:
        return Path(os.environ.get(self.variable) or Path.home() / self.folder).expanduser() / self.file


CLIENTS = {
    "claude-code": Client(
        "Claude Code", "CLAUDE_CONFIG_DIR", ".claude", "settings.json", (*_EVENTS, "PostToolUseFailure")
    ),
    "codex": Client("Codex", "CODEX_HOME", ".codex", "hooks.json", _EVENTS),
}


def hook_command(ledger: Path | None) -> str:
    """Complete in itself, because a client may have neither this shell's PATH nor its other variables."""
    # -P, because the working folder is the agent's project, and nothing in it may be run as one of our modules.
    words = [Path(sys.executable).as_posix(), "-P", "-m", "jcr_ledger", "hook"]
    if ledger:
        words += ["--ledger", ledger.as_posix()]
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if " " in word else word for word in words)
    folders = {name: folder for name in _WHERE_WE_LIVE if (folder := os.environ.get(name))}
    if folders:
        words = ["env", *(f"{name}={Path(folder).expanduser().resolve()}" for name, folder in folders.items()), *words]
    # Should jcr-ledger be removed and the hook left behind, the agent carries on.
    return f"{shlex.join(words)} || true"


def install(client: Client, command: str) -> bool:
    """Returns whether the file had to change."""
    file = _SettingsFile(client.settings)
    entry = {"type": "command", "command": command}
    for event in client.events:
        groups = file.settings.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if _is_ours(hook)]
        for hook in ours:
            hook.update(entry)
        if not ours:
            # Last, because Codex knows a trusted hook by its place in the list.
            groups.append({"hooks": [entry]})
    return file.save()


def uninstall(client: Client) -> bool:
    """Returns whether the file had to change. Only what this leaves empty is removed."""
    file = _SettingsFile(client.settings)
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
    return file.save()


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and _OURS.search(str(hook.get("command"))) is not None


class _SettingsFile:
    """Is saved with the indentation, line ends, mode and link that it had."""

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

    def save(self) -> bool:
        if self.settings == self._parse():
            return False
        indent = re.search(rb'^[ \t]+(?=")', self._bytes, re.MULTILINE)
        text = json.dumps(self.settings, indent=indent[0].decode() if indent else 2, ensure_ascii=False)
        content = text.encode(errors="backslashreplace") + (b"" if self._bytes.endswith(b"}") else b"\n")
        if b"\r\n" in self._bytes:
            content = content.replace(b"\n", b"\r\n")
        if self._bytes.startswith(codecs.BOM_UTF8):
            content = codecs.BOM_UTF8 + content
        real = self._path.resolve()
        mode = real.stat().st_mode if real.exists() else None
        write_private(real, content)
        if mode is not None:
            real.chmod(mode)
        return True
