"""Under WSL there are two homes, and a client that runs on Windows itself keeps its sessions in the other one."""

import os
from contextlib import suppress
from pathlib import Path

KERNEL_RELEASE = Path("/proc/sys/kernel/osrelease")
WINDOWS_HOMES = Path("/mnt/c/Users")


def is_wsl() -> bool:
    # A service does not get the variable. A container has the kernel, but no Windows drive.
    with suppress(OSError):
        if WINDOWS_HOMES.is_dir() and "microsoft" in KERNEL_RELEASE.read_text("utf-8").lower():
            return True
    return bool(os.environ.get("WSL_DISTRO_NAME") or os.environ.get("WSL_INTEROP"))


def windows_hint(roots: list[Path]) -> str | None:
    """What to tell someone who imports the usual folders."""
    if not is_wsl():
        return None
    example = next((root.relative_to(Path.home()) for root in roots if root.is_relative_to(Path.home())), "FOLDER")
    return (
        "This is WSL, and Windows has a home folder of its own. Sessions that ran on Windows are not imported "
        f"unless you name their folder: jcr-ledger import {WINDOWS_HOMES / 'NAME' / example}"
    )
