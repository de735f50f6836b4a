"""Desktop notifications. Each script here is a constant: an alert's text reaches it only as data."""

import html
import json
import shutil
import sys
from typing import NamedTuple

from jcr_ledger.folders import APP

_LONGEST_EVIDENCE = 200
_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")
READ_NOTE = "$note = [Console]::In.ReadToEnd() | ConvertFrom-Json"
# Windows shows a toast only for an application that it knows, so this goes under PowerShell's own id.
TOAST = "; ".join(
    (
        READ_NOTE,
        "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications,"
        " ContentType = WindowsRuntime]",
        "$xml = $toasts::GetTemplateContent('ToastText02')",
        "$lines = $xml.GetElementsByTagName('text')",
        "[void]$lines.Item(0).AppendChild($xml.CreateTextNode($note.title))",
        "[void]$lines.Item(1).AppendChild($xml.CreateTextNode($note.body))",
        r"$id = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'",
        "$toasts::CreateToastNotifier($id).Show([Windows.UI.Notifications.ToastNotification]::new($xml))",
    )
)


class Launch(NamedTuple):
    """A program with its arguments, or a line for the shell, and its standard input."""

    command: list[str] | str
    input: bytes = b""


def notifier() -> str | None:
    """The path of the program that shows notifications here. WSL has Windows's."""
    names = {"darwin": ["osascript"], "win32": ["powershell.exe"]}.get(sys.platform, ["notify-send", "powershell.exe"])
    return next(filter(None, map(shutil.which, names)), None)


def notification(program: str, title: str, evidence: str, command: str) -> Launch:
    shown = "".join(each if each.isprintable() else " " for each in evidence[:_LONGEST_EVIDENCE])
    title, body = f"{APP}: {title}", f"{shown}{'…' * (len(evidence) > _LONGEST_EVIDENCE)}\n{command}"
    if program.endswith("osascript"):
        return Launch([program, *(word for line in _APPLE_SCRIPT for word in ("-e", line)), "--", title, body])
    if program.endswith("notify-send"):
        # It reads backslash escapes in the body, and the desktop then reads markup.
        text = html.escape(body, quote=False).replace("\\", "\\\\")
        return Launch([program, f"--app-name={APP}", "--icon=dialog-warning", "--", title, text])
    note = json.dumps({"title": title, "body": body}).encode()
    return Launch([program, "-NoProfile", "-NonInteractive", "-Command", TOAST], note)
