"""The file that tells each service manager to run `watch` at login. None restarts it after an error of status 2."""

import plistlib
import re
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from jcr_ledger.folders import APP
from jcr_ledger.processes import OWN_PROGRAM
from jcr_ledger.unattended.command import Command

LABEL = f"local.{APP}"
# Every unit of ours holds this option, and one written by hand does not.
SERVICE_OPTION = "--service"
_DESCRIPTION = "Record coding agents' sessions"


def systemd_unit(command: Command) -> bytes:
    words = [*command.program, *command.arguments, f"{SERVICE_OPTION}=systemd"]
    # systemd refuses a program whose path holds one of these, but not an argument.
    if re.search(r"""["'\\$\x00-\x1f]""", words[0]):
        words.insert(0, "/usr/bin/env")
    start = " ".join(_systemd_word(word.replace("$", "$$")) for word in words)
    variables = "".join(
        f"Environment={_systemd_word(f'{name}={value}')}\n" for name, value in command.variables.items()
    )
    unit = f"""\
# Written by `{APP} setup`, which will overwrite it. Use `systemctl --user edit {APP}` for your own settings.
[Unit]
Description={_DESCRIPTION}
StartLimitIntervalSec=600
StartLimitBurst=20

[Service]
ExecStart={start}
{variables}Restart=on-failure
RestartSec=10
# Status 2 needs a person: a faulty config file, or a ledger that was changed.
RestartPreventExitStatus=2
Nice=10

[Install]
WantedBy=default.target
"""
    return unit.encode(errors="surrogateescape")


def _systemd_word(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


def launchd_agent(command: Command, log: Path) -> bytes:
    """launchd cannot tell one failing status from another, so under it `watch` ends with 0 where it would with 2."""
    return plistlib.dumps(
        {
            "Label": LABEL,
            "ProgramArguments": [*command.program, *command.arguments, f"{SERVICE_OPTION}=launchd"],
            "EnvironmentVariables": command.variables,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": 10,
            "Nice": 10,
            "Umask": 0o077,
            "StandardOutPath": str(log),
            "StandardErrorPath": str(log),
        }
    )


def scheduled_task(command: Command, user: str, log: Path) -> bytes:
    """A task has no variables and no log of its own. It gets the user's PATH and home folder anyway."""
    variables = [f"--env={name}={value}" for name, value in command.variables.items() if name not in ("HOME", "PATH")]
    words = [*OWN_PROGRAM[1:], *command.arguments, f"{SERVICE_OPTION}=schtasks", f"--log={log}", *variables]
    # The one Python that opens no console window.
    python = Path(sys.executable).with_name("pythonw.exe")
    task = f"""\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.3" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>{_DESCRIPTION}</Description></RegistrationInfo>
  <Triggers><LogonTrigger><Enabled>true</Enabled><UserId>{escape(user)}</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{escape(user)}</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>3</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec><Command>{escape(str(python))}</Command><Arguments>{escape(subprocess.list2cmdline(words))}</Arguments></Exec>
  </Actions>
</Task>
"""
    return task.encode("utf-16")
