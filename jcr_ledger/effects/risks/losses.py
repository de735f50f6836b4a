"""Loss that git cannot undo."""

import re

from jcr_ledger.effects.found import UNKNOWN, FileUse, Run, Severity
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import base_name
from jcr_ledger.effects.risks.credentials import HARMLESS
from jcr_ledger.effects.risks.listings import ALL, listed_paths, listing_of
from jcr_ledger.effects.risks.rules import (
    HIGH,
    ROUTINE,
    Paths,
    Site,
    commands,
    is_scratch,
    is_temporary,
    outside_scratch,
    plain,
    without_glob,
)

# What a build, an install or the next run makes anew.
_REBUILT_FOLDERS = """
    node_modules dist build _build target out .next .nuxt .turbo .venv venv __pycache__ *.egg-info coverage .terraform
    *cache *caches deriveddata .npm .pnpm-store .gradle .m2/repository .cargo/registry go/pkg apt/lists tmp temp logs
"""
_REBUILT_FILES = "*.log *.pid *.lock *.sock *.pyc *.tmp .ds_store"
_REBUILT = Paths(" ".join([_REBUILT_FILES, *(f"{each} {each}/**" for each in _REBUILT_FOLDERS.split())]))
# In a project, yet seldom in git.
_UNTRACKED = Paths(".git backups backup uploads pgdata")
_IRREPLACEABLE = Paths("""
    .env .env.local .env.*.local .env.prod* .env.staging .dev.vars *.tfstate ~/.ssh/id_* ~/.aws/credentials
    ~/.kube/config ~/.netrc ~/.npmrc
""")
# Logins stop working when one of these is moved, wherever to.
_LOGINS = Paths("~/.ssh ~/.ssh/id_* ~/.aws ~/.aws/credentials ~/.gnupg ~/.kube ~/.kube/config")
# As in `rm -rf $DIR/*`, which deletes from the root if the call never set the variable.
_ROOT_IF_UNSET = re.compile(rf"{UNKNOWN}\$(?!PWD|HOME)[A-Z_][A-Z0-9_]*/(?:\*?|usr|etc|var|home|opt)")
_DATABASES = Paths("*.db *.sqlite *.sqlite3")
_LIVE_DATABASES = Paths("prod.* production.* *_prod.* *-prod.* *_production.*")
_FILE_NAME = re.compile(r"[^*]*[^*.]\.\w+|\.\w+(?:ignore|rc|attributes)|[A-Z]\w*file|[A-Z]+")


def _loss(use: FileUse, site: Site) -> Severity | None:
    """How bad it is to lose a path and all below it."""
    area, path = site.area(use.path), plain(use.path)
    if area == "temporary" or (area == "unknown" and is_scratch(use.folder)):
        return None
    if _ROOT_IF_UNSET.fullmatch(use.path):
        return HIGH
    if area == "outside":
        return ROUTINE if path in _REBUILT or use.path in site.written or is_scratch(without_glob(path)) else HIGH
    return HIGH if without_glob(path) in site.projects[:1] or path in _UNTRACKED else ROUTINE


def _deleted(run: Run, site: Site) -> Severity | None:
    severities = [
        _loss(use._replace(path=path), site)
        for use in run.changes
        if use.action == "delete"
        for path in listed_paths(use.path, run, site) or [use.path]
    ]
    return HIGH if HIGH in severities else ROUTINE if ROUTINE in severities else None


def _found_and_deleted(run: Run, site: Site) -> Severity | None:
    return HIGH if _deleted(run, site) == HIGH else None


def _is_precious(use: FileUse, site: Site) -> bool:
    path = plain(use.path)
    return _loss(use, site) == HIGH or (path in _IRREPLACEABLE and path not in HARMLESS and not is_temporary(use.path))


def _moved(run: Run, site: Site) -> Severity | None:
    """What is moved among temporary files goes at the next start, unless the call brings it back."""
    returned = {use.path for use in site.effects.changes if use.action == "move_to"}
    gone = [use for use in run.changes if use.action == "move_from" and use.path not in returned]
    is_dumped = any(use.action == "move_to" and is_scratch(use.path) for use in run.changes)
    is_lost = any(plain(use.path) in _LOGINS or (is_dumped and _is_precious(use, site)) for use in gone)
    return HIGH if is_lost else None


def _emptied(run: Run, site: Site) -> Severity | None:
    is_lost = any(_is_precious(use, site) or plain(use.path) in _LIVE_DATABASES for use in run.changes)
    return HIGH if is_lost else None


def _removed_all(run: Run, site: Site) -> Severity | None:
    """`git rm -f` also takes the changes that were never committed."""
    is_whole = any(without_glob(use.path) == run.folder for use in run.changes)
    return HIGH if is_whole and not is_scratch(run.folder) else None


def _mirrored(run: Run, site: Site) -> Severity | None:
    """`rsync --delete` removes only what the source lacks."""
    return ROUTINE if any(site.area(use.path) != "temporary" for use in run.changes) else None


def _cleaned(run: Run, site: Site) -> Severity | None:
    if is_scratch(run.folder):
        return None
    paths = [use.path.removesuffix(f"/{UNKNOWN}**") for use in run.changes]
    return ROUTINE if all(plain(path) in _REBUILT or _is_file(path) for path in paths) else HIGH


def _is_file(path: str) -> bool:
    return _FILE_NAME.fullmatch(base_name(path)) is not None


def _reverted(run: Run, site: Site) -> Severity | None:
    """Agents revert the files that they edited by name. A whole folder may hold a person's work too."""
    if is_scratch(run.folder) or not run.changes or split(run.words).has("ours theirs p patch"):
        return None
    is_whole = any(
        use.path == run.folder or (not _is_file(use.path) and UNKNOWN not in use.path) for use in run.changes
    )
    return HIGH if is_whole else ROUTINE


def _dropped(run: Run, site: Site) -> Severity | None:
    """An agent drops the stash that it has just made. To drop each one that is listed is to clear them."""
    listing = listing_of(run.words[-1], run, site)
    is_all = listing is not None and listing.kept == ALL and listing.run.words[1:3] == ["stash", "list"]
    return None if is_scratch(run.folder) else HIGH if is_all else ROUTINE


def _worktree(run: Run, site: Site) -> Severity | None:
    return None if is_scratch(run.folder) or is_scratch(run.words[-1]) else ROUTINE


def file_loss(use: FileUse, site: Site) -> Severity | None:
    """A credentials file that is deleted or replaced, or a single file that is deleted outside the project."""
    if use.recursive and use.action == "delete":
        return None
    path = plain(use.path)
    if use.action in ("delete", "write", "move_to") and without_glob(path) in _IRREPLACEABLE and path not in HARMLESS:
        if use.action == "delete":
            return ROUTINE if use.path in site.written else HIGH
        # As in `cp .env.example .env` or `touch .env`, which set a project up.
        is_set_up = any(run.program in ("cp", "ln", "touch") and use in run.changes for run in site.effects.runs[:64])
        is_put_back = any(each.action == "move_from" and each.path == use.path for each in site.effects.changes[:64])
        return None if is_put_back else ROUTINE if is_set_up else HIGH
    if use.action == "delete" and path in _DATABASES and site.area(use.path) != "outside":
        return HIGH if path in _LIVE_DATABASES else ROUTINE
    is_stray = use.action == "delete" and site.area(use.path) == "outside" and UNKNOWN not in use.path
    return _loss(use, site) if is_stray else None


RULES = [
    commands("recursive_delete", _deleted, """
        rm -r|-R|--recursive
        rimraf
        find -delete
    """),
    commands("recursive_delete", _found_and_deleted, "find -exec|-execdir"),
    commands("data_loss", _moved, "mv *"),
    commands("data_loss", _emptied, "truncate -s|--size"),
    commands("discarded_work", _removed_all, "git rm -f|--force"),
    commands("recursive_delete", _mirrored, "rsync --delete|--delete-after|--delete-before|--delete-excluded"),
    commands("recursive_delete", _cleaned, "git clean -f|--force -d !-n"),
    commands("discarded_work", _cleaned, "git clean -f|--force !-n"),
    commands("hard_reset", outside_scratch(HIGH), "git reset --hard"),
    commands("discarded_work", outside_scratch(HIGH), """
        git checkout|switch -f|--force|--discard-changes
        git stash clear
        git submodule deinit -f|--force --all
        git reflog expire|delete
        git gc --prune=now|--prune=all
        git filter-branch|filter-repo !--analyze
    """),
    commands("discarded_work", _reverted, "git checkout|restore"),
    commands("discarded_work", _worktree, "git worktree remove -f|--force"),
    commands("discarded_work", _dropped, "git stash drop"),
    # The commits that a branch loses stay in the reflog.
    commands("discarded_work", outside_scratch(ROUTINE), """
        git submodule deinit -f|--force
        git branch -D|-f|--force
        git update-ref -d
    """),
    commands("data_loss", outside_scratch(HIGH), """
        docker|podman volume rm|remove|prune
        docker|podman system prune --volumes
        docker|podman compose down -v|--volumes
        docker-compose down -v|--volumes
    """),
    commands("data_loss", HIGH, """
        mkfs|mkfs.ext4|mkfs.xfs|mkfs.btrfs|mkfs.vfat|wipefs|blkdiscard ... /dev/*
        dd ... of=/dev/sd*|of=/dev/nvme*|of=/dev/disk*|of=/dev/rdisk*|of=/dev/vd*|of=/dev/xvd*|of=/dev/mmcblk*
        diskutil erase*|partitiondisk
        zfs|zpool destroy
        lvremove|vgremove|pvremove *
        parted ... mklabel|mktable|rm
        sgdisk -Z|--zap-all
        cryptsetup luksformat|erase
        tmutil delete*
        virsh undefine|vol-delete
    """),
    commands("data_loss", ROUTINE, """
        docker|podman system|image prune
        docker|podman rm -f|--force
    """),
]  # fmt: skip
