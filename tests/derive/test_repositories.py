"""One name for all the worktrees, clones and subfolders of a repository, whether or not its folders are still there."""

import shutil
import subprocess
from pathlib import Path

import pytest
from transcripts import Claude, Codex

from jcr_ledger.effects.repositories import remote_name


def git(*arguments):
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)


def repository(path, remote=None):
    git("init", path)
    git("-C", path, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git("-C", path, "remote", "add", "origin", remote)
    return path


def session(folder, branch="main"):
    return Claude(str(folder), str(folder)).prompt("Go on", gitBranch=branch)


def names(jcr, *sessions):
    for each in sessions:
        jcr("import", each.write())
    jcr("verify", "--recompute")
    return [jcr.column("SELECT repository FROM sessions WHERE session_id = ?", each.id)[0] for each in sessions]


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("https://github.com/acme/shop", "acme/shop"),
        ("https://dev:pass:word@gitlab.com:8443/acme/web/shop.git/?token=1", "acme/web/shop"),
        ("ssh://git@example.com:22/acme/shop.git", "acme/shop"),
        ("work:acme/shop", "acme/shop"),
        ("/srv/git/shop.git", None),
        ("C:/git/shop", None),
        ("", None),
    ],
)
def test_a_remote_has_one_name_however_it_is_reached(address, name):
    assert remote_name(address) == name


@pytest.mark.parametrize("remote", ["https://dev:tr0ub4dor@example.com/acme/shop.git", None])
def test_what_the_disk_showed_stands_when_the_folders_are_gone(jcr, remote):
    work = Path("work").absolute()
    main = repository(work / "main", remote)
    (main / "src").mkdir()
    git("-C", main, "worktree", "add", work / "fix")
    git("clone", main, work / "copy")
    folders = [main, main / "src", main / "deleted", work / "fix", work / "copy"]
    (name,) = set(names(jcr, *map(session, folders)))
    assert name == "acme/shop" if remote else name.endswith("main")
    assert not jcr.rows("SELECT * FROM details WHERE value LIKE '%tr0ub4dor%'")
    shutil.rmtree(work)
    jcr("reread")
    jcr("verify", "--recompute")
    assert jcr.column("SELECT DISTINCT repository FROM sessions") == [name]


def test_two_repositories_in_folders_of_one_name_stay_apart(jcr):
    folders = [repository(Path(owner, "api").absolute(), f"git@example.com:{owner}/api.git") for owner in "ab"]
    inner = repository(folders[0] / "vendor" / "lib")
    assert names(jcr, *map(session, [*folders, inner]))[:2] == ["a/api", "b/api"]
    assert len(jcr.column("SELECT DISTINCT repository FROM sessions")) == 3


def test_paths_alone_join_worktrees_and_subfolders(jcr):
    folders = [
        "/home/dev/shop/web/src",
        "/home/dev/shop/.claude/worktrees/fix/web",
        "/home/dev/shop-worktrees/shop-12",
        "/home/dev/shop/.worktrees/fix",
        "/home/dev/.codex/worktrees/a1b2/shop",
        "/home/dev/conductor/workspaces/shop/lisbon",
        "/srv/clones/shop",
    ]
    assert set(names(jcr, *map(session, folders))) == {"shop"}


def test_a_folder_that_is_no_repository_swallows_none(jcr):
    sessions = session("/home/dev"), session("/home/dev/code", branch=""), session("/home/dev/code/shop")
    assert names(jcr, *sessions)[1:] == ["/home/[user]/code", "shop"]


def test_one_session_s_remote_names_the_others(jcr):
    noted = Codex(cwd="/srv/store", git={"repository_url": "git@github.com:acme/shop.git"}).prompt("Go on")
    others = session("/srv/store"), session("/srv/store/web"), session("/opt/shop")
    assert set(names(jcr, *others, noted)) == {"acme/shop"}


def test_a_folder_that_held_several_repositories_names_none(jcr):
    noted = [Codex(each, "/workspace", git={"repository_url": f"git@x.org:acme/{each}"}).prompt("Go") for each in "ab"]
    assert names(jcr, *noted, session("/workspace")) == ["acme/a", "acme/b", "workspace"]


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        ("git remote -v", "origin\tgit@github.com:acme/shop.git (fetch)", "acme/shop"),
        ("git push", "To github.com:acme/shop.git\n   dbe5100..66e1a0a  fix -> fix", "acme/shop"),
        ("git remote get-url origin", "https://github.com/acme/shop.git", "acme/shop"),
        ("git worktree list", "/srv/shop  dbe5100 [main]\n/srv/fix  66e1a0a [fix]", "shop"),
        ("cd ../docs && git remote -v", "origin\tgit@github.com:acme/docs.git (fetch)", "fix"),
        ("git push heroku main", "To https://git.heroku.com/x.git\n   dbe5100..66e1a0a  main -> main", "fix"),
    ],
)
def test_git_s_output_names_the_repository_that_it_ran_in(jcr, command, output, name):
    assert names(jcr, session("/srv/fix").run(command, output)) == [name]


def test_erasing_takes_the_name(jcr):
    first = session(repository(Path("one").absolute(), "git@example.com:acme/moonshot-x9.git"))
    second = session(repository(Path("two").absolute(), "git@example.com:acme/skunkworks.git"))
    names(jcr, first, second)
    jcr("erase", first.id, "--yes")
    jcr("erase", "--value", "skunkworks", "--yes")
    jcr("verify", "--recompute")
    kept = (jcr.folder / "ledger.db").read_bytes()
    assert b"moonshot" not in kept and b"skunkworks" not in kept


def test_the_corpus(corpus):
    found = dict(corpus.rows("SELECT project, repository FROM sessions"))
    assert {name for folder, name in found.items() if "spotter" in (folder or "")} == {"user9/spotter"}
    assert {name for folder, name in found.items() if "entire-graph" in (folder or "")} == {"entireio/entire-graph"}
