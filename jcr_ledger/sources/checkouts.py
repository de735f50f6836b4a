"""The git checkout that a session's folder lies in, as the disk shows it. Git is not run: only its files are read."""

import re
from pathlib import Path

from jcr_ledger.effects.repositories import Checkout, remote_name

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE)
_MAX_CLONES = 4


def checkout_on_disk(folder: str) -> Checkout | None:
    """The folder itself may be gone, as long as the checkout around it is there."""
    path = Path(folder)
    # A look at a network path would send the user's name to whichever host a transcript names.
    if not path.is_absolute() or folder.startswith(("\\\\", "//")):
        return None
    try:
        # A home folder may be a repository, but not of all that is in it.
        holding_home = {home := Path.home(), *home.parents}
        above = [each for each in path.parents if each not in holding_home]
        top = next((each for each in (path, *above) if (each / ".git").exists()), None)
        return Checkout(str(top), *_origin_of(top, _MAX_CLONES)) if top else None
    except (OSError, ValueError):
        return None


def _origin_of(top: Path, clones: int) -> tuple[str, str | None]:
    """The main checkout and its remote. A clone of a folder has those of that folder."""
    git = top / ".git" if (top / ".git").exists() else top
    if link := _read(git):
        git = top / link.removeprefix("gitdir:").strip()
    main = top
    if common := _read(git / "commondir"):
        git = (git / common).resolve()
        main = git.parent if git.name.startswith(".") else git
    remotes = dict(_REMOTE.findall(_read(git / "config")))
    address = remotes.get("origin", next(iter(remotes.values()), "")).strip().removeprefix("file://")
    if not address or remote_name(address) or address.startswith(("\\\\", "//")) or not clones:
        return str(main), remote_name(address)
    source = (main / address).resolve()
    return _origin_of(source.parent if source.name == ".git" else source, clones - 1)


def _read(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(1 << 20).strip()
