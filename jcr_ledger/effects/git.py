"""What `git` does to named files and remotes. Commands that move the whole work tree name no file."""

import re

from jcr_ledger.effects.found import ANY_FOLDER, UNKNOWN, Scope
from jcr_ledger.effects.options import Arguments, split
from jcr_ledger.effects.patches import apply_diff
from jcr_ledger.effects.programs import REMOTE, copy

_VALUED = "b B s o e source depth branch origin push-option exclude filter"
_NO_BRANCH = re.compile(r"\A\.|\*|/\Z")
# A line of a push's report. That of a fetch ends in a name such as `origin/main`, and follows `From`.
_PUSHED = re.compile(r"^To \S+\s+(?:[+*!] +)?(?:\w+\.{2,3}\w+|\[[a-z ]+\]) +\S+ -> (\S+)", re.MULTILINE)


def known_branches(cwd: str | None, noted: str | None, output: str) -> dict[str | None, str]:
    """For `Effects.branches`. What a lone push reports is surer than the branch that the client `noted`."""
    if len(pushed := set(_PUSHED.findall(output))) == 1:
        return {ANY_FOLDER: pushed.pop()}
    return {cwd: noted} if noted else {}


def git(words: list[str], scope: Scope, stdin: str) -> None:
    outer = split(words, "C c git-dir work-tree", in_order=True)
    if not outer.operands:
        return
    if outer.options:
        scope.effects.commands.append(["git", *outer.operands])
    for folder in outer.values("C"):
        scope = scope.inside(folder)
    run = scope.effects.runs[-1]
    branches = scope.effects.branches
    run.folder, run.branch = scope.cwd, branches.get(scope.cwd) or branches.get(ANY_FOLDER)
    name, given = outer.operands[0], split(outer.operands, _VALUED)
    if given.has("dry-run help") or (given.has("n") and name in ("push", "clean", "rm", "mv")):
        return
    if name in ("clone", "fetch", "pull", "push", "ls-remote"):
        _remote(name, given, scope)
    elif name == "submodule" and given.operands[:1] == ["add"]:
        _remote("clone", given._replace(operands=given.operands[1:]), scope)
    elif name in ("checkout", "switch") and (branch := _switched_to(outer.operands)):
        branches[scope.cwd] = branch
    if name == "clean" and given.has("f force"):
        for path in given.operands or ["."]:
            scope.change("delete", f"{path}/{UNKNOWN}**")
    else:
        _files(outer.operands, given, scope, stdin)


def _switched_to(words: list[str]) -> str | None:
    given = split(words, "b B c C")
    is_one_branch = len(given.operands) == 1 and "--" not in words and not given.operands[0].startswith(".")
    return given.value("b B c C") or (given.operands[0] if is_one_branch else None)


def _remote(name: str, given: Arguments, scope: Scope) -> None:
    remote = given.operands[0] if given.operands else "origin"
    if "://" in remote:
        if not remote.startswith("file:"):
            scope.request("connect", "", remote)
    elif address := REMOTE.match(remote):
        scope.request("connect", "", f"ssh://{address[1]}/{remote[address.end() :]}")
    elif not remote.startswith((".", "/", "~")):
        scope.request("connect", "", f"git://{UNKNOWN}{remote}")
    if name == "clone" and given.operands[1:]:
        scope.change("create", given.operands[1])


def _included(pathspecs: list[str]) -> list[str]:
    return [path for path in pathspecs if not path.startswith((":!", ":^", ":(exclude"))]


def _files(words: list[str], given: Arguments, scope: Scope, stdin: str) -> None:
    name, paths = words[0], _included(given.operands)
    after_dashes = _included(words[words.index("--") + 1 :]) if "--" in words else []
    if name == "rm" and not given.has("cached"):
        for path in paths:
            scope.change("delete", path, recursive=given.has("r"))
    elif name == "mv":
        copy(words, scope, stdin)
    elif name == "checkout" or (name == "restore" and (given.has("W worktree") or not given.has("S staged"))):
        # Without `--`, the first operand of a checkout is a branch, unless no branch could have its name.
        is_path = name == "restore" or given.has("ours theirs") or _NO_BRANCH.search("".join(paths[:1]))
        for path in after_dashes or paths[0 if is_path else 1 :]:
            scope.change("modify", path, UNKNOWN)
    elif name == "apply" and not given.has("check stat cached"):
        apply_diff(scope, scope.written.get(scope.path(paths[0]), stdin) if paths else stdin)
    elif name == "grep":
        for path in after_dashes or paths[0 if given.has("e") else 1 :]:
            scope.read(path)
    elif name in ("show", "cat-file", "diff", "blame") and not given.has("stat name-only name-status quiet e"):
        named = [path.partition(":")[2] for path in paths if ":" in path]
        for path in [*named, *(after_dashes or [path for path in paths if path.startswith(".") and ".." not in path])]:
            scope.read(path)
