"""What common programs do to the files that they are given.

Each takes the command's words, its scope and its standard input, and returns its output if that is known.
"""

import re
from collections.abc import Callable
from math import ceil

from jcr_ledger.effects.found import MAX_PATH, UNKNOWN, Scope, is_known
from jcr_ledger.effects.options import split
from jcr_ledger.effects.patches import apply_diff, apply_patch
from jcr_ledger.effects.words import c_escapes

Program = Callable[[list[str], Scope, str], str | None]

# Programs that read every operand, with their options that take a value.
_READERS = {
    "head": "n c lines bytes", "tail": "n c lines bytes", "cut": "d f c b", "nl": "b s w v n i", "od": "A t j N",
    "xxd": "l s c g", "hexdump": "n s e", "strings": "n", "diff": "U C I x", "base64": "w b o", "paste": "d",
    "column": "s c", "fold": "w", "bat": "l r", "iconv": "f t o", "shasum": "a",
    **dict.fromkeys(("less", "more", "tac", "rev", "wc", "cmp", "comm", "zcat", "md5sum", "sha256sum"), ""),
    "view": "c",
}  # fmt: skip
# Programs that change every operand: the change, the options that take a value, and the operands to skip first.
_CHANGERS = {
    "touch": ("write", "d r t date reference", 0),
    "mkdir": ("create", "m mode", 0),
    "mkfifo": ("create", "m", 0),
    "truncate": ("modify", "s r size reference", 0),
    "rmdir": ("delete", "", 0),
    "unlink": ("delete", "", 0),
    "shred": ("delete", "n s", 0),
    "chown": ("modify", "", 1),
    "chgrp": ("modify", "", 1),
    "dos2unix": ("modify", "", 0),
    "sudoedit": ("modify", "u", 0),
}
# Formatters, and the options with which they rewrite their operands.
_FORMATTERS = {
    "gofmt": "w", "goimports": "w", "shfmt": "w", "prettier": "w write", "eslint": "fix", "clang-format": "i",
}  # fmt: skip
_SEARCH_VALUED = (
    "e f m A B C g t T d M regexp file max-count include exclude exclude-dir glob iglob type type-not context"
    " after-context before-context max-depth max-columns sort replace"
)
_SED_TEXT = re.compile(r"s([/|#,@:])(?>\\.|(?!\1).)*+\1((?>\\.|(?!\1).)*+)\1\w*\Z", re.DOTALL)
_SED_WRITE = re.compile(r"(?:^|[;/\d$]\s?)w (\S+)\Z")
_AWK_WRITE = re.compile(r'\bprintf?\b[^;{}>]{0,200}>>?\s*"([^"]+)"')
_FORMAT = re.compile(r"%[sbd]")
_SQL_WRITE = re.compile(r"\b(?:insert|update|delete|drop|alter|create|replace|vacuum)\b", re.IGNORECASE)
# `host:path`. Redaction takes `user@host` for an e-mail address.
REMOTE = re.compile(r"(?:[^/@:]+@)?(\[email:\w+\]|[^/:]{2,}):(?!//)")


def _cd(words: list[str], scope: Scope, stdin: str) -> str:
    name, operands, here = words[0], split(words).operands, scope.cwd or "."
    if name == "popd" or operands == ["-"]:
        scope.cwd = scope.variables.pop("DIRSTACK" if name == "popd" else "OLDPWD", f"{UNKNOWN}$OLDPWD")
    else:
        scope.enter(operands[0] if operands else "~")
    if len(scope.cwd or "") > MAX_PATH:
        scope.cwd = f"{UNKNOWN}$PWD"
    scope.variables.update(dict.fromkeys(("OLDPWD", "DIRSTACK") if name == "pushd" else ("OLDPWD",), here))
    return ""


def _forget(words: list[str], scope: Scope, stdin: str) -> str:
    for name in words[1:]:
        scope.variables.pop(name, None)
    return ""


def _echo(words: list[str], scope: Scope, stdin: str) -> str:
    if words[1:2] and words[1] in ("-e", "-n", "-ne", "-en"):
        text = " ".join(words[2:])
        return (c_escapes(text) if "e" in words[1] else text) + ("" if "n" in words[1] else "\n")
    return " ".join(words[1:]) + "\n"


def _printf(words: list[str], scope: Scope, stdin: str) -> str | None:
    layout, *values = [word for word in words[1:] if word != "--"] or [""]
    layout, slots = c_escapes(layout), len(_FORMAT.findall(layout))
    # The layout is used again until no value is left.
    rounds = ceil(len(values) / slots) if slots and values else 1
    rest = iter(values)
    return _FORMAT.sub(lambda _: next(rest, ""), layout * rounds) if len(layout) * rounds < 1_000_000 else None


def _cat(words: list[str], scope: Scope, stdin: str) -> str | None:
    paths = split(words).operands
    for path in paths:
        scope.read(path)
    if paths in ([], ["-"]):
        return stdin
    return scope.written.get(scope.path(paths[0])) if len(paths) == 1 else None


def _tee(words: list[str], scope: Scope, stdin: str) -> str:
    given = split(words)
    for path in given.operands:
        scope.change("modify" if given.has("a append") else "write", path, stdin)
    return stdin


def _reader(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words, _READERS.get(words[0], "k t o S T output"))
    for path in given.operands:
        scope.read(path)
    for path in given.values("o output"):
        scope.change("write", path, UNKNOWN)


def _editor(words: list[str], scope: Scope, stdin: str) -> None:
    """It reads its files, and nothing shows whether it saves them."""
    for path in split(words, "c").operands:
        scope.read(path)
    scope.effects.opaque.append((words, scope.cwd))


def _uniq(words: list[str], scope: Scope, stdin: str) -> None:
    source, *outputs = split(words, "f s w").operands or ["-"]
    scope.read(source)
    for path in outputs:
        scope.change("write", path, UNKNOWN)


def _search(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words, _SEARCH_VALUED)
    if not given.has("files"):
        paths = given.operands[0 if given.has("e f regexp file") else 1 :]
        for path in [*given.values("f file"), *paths]:
            scope.read(path, recursive=words[0].endswith("grep") and given.has("r R recursive"))
        for names in given.values("include g glob iglob"):
            if not names.startswith("!"):
                scope.read(f"{paths[0] if paths else '.'}/{names}")


def _filter(words: list[str], scope: Scope, stdin: str) -> None:
    """`sed`, `awk`, `jq` and `yq`: a program, and then files that are read or edited in place."""
    name = words[0].removeprefix("g")
    # BSD sed takes the backup's ending as a word of its own, and GNU sed takes it after the `-i`.
    words = [
        "-i" if word.startswith("-i") else word
        for before, word in zip(["", *words], words, strict=False)
        if not (before == "-i" and word in ("", ".bak", ".orig", "inplace", "e", "eval"))
    ]
    if name == "jq":
        named = {at + step for at, word in enumerate(words) if word in ("--arg", "--argjson") for step in range(3)}
        words = [word for at, word in enumerate(words) if at not in named]
    given = split(words, {"sed": "e f expression file", "awk": "F v f"}.get(name, "f indent"))
    has_subcommand = name == "yq" and given.operands[:1] in (["e"], ["eval"])
    operands = given.operands[1:] if has_subcommand else given.operands
    programs = given.values("e expression")
    if not programs and not given.has("f file"):
        programs, operands = operands[:1], operands[1:]
    for path in operands:
        if given.has("i in-place inplace"):
            texts = [match[2] if (match := _SED_TEXT.match(each)) else UNKNOWN for each in programs]
            scope.change("modify", path, "\n".join(texts) or UNKNOWN)
        elif name != "awk" or "=" not in path:
            scope.read(path)
    for program in programs if name in ("sed", "awk") else ():
        for path in (_SED_WRITE if name == "sed" else _AWK_WRITE).findall(program):
            scope.change("write", path, UNKNOWN)


def _remove(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words)
    recursive = words[0] != "rm" or given.has("r R recursive")
    for path in given.operands:
        scope.change("delete", path, recursive=recursive)


def _changer(words: list[str], scope: Scope, stdin: str) -> None:
    action, valued, skipped = _CHANGERS[words[0]]
    given = split(words, valued)
    for path in given.operands[skipped:]:
        scope.change(action, path, UNKNOWN if words[0] == "sudoedit" else "", given.has("R recursive"))


def _chmod(words: list[str], scope: Scope, stdin: str) -> None:
    # A mode such as `-x` looks like an option.
    for path in [word for word in words[1:] if not re.fullmatch(r"-[Rvfch]+|--.*", word)][1:]:
        scope.change("modify", path, recursive=split(words).has("R recursive"))


def _formatter(words: list[str], scope: Scope, stdin: str) -> None:
    valued = "c config ext ignore-path log-level"
    given = split(words, f"{valued} i" if words[0] == "shfmt" else valued)
    for path in given.operands if given.has(_FORMATTERS[words[0]]) else ():
        scope.change("modify", path)


def copy(words: list[str], scope: Scope, stdin: str) -> None:
    """`cp`, `mv`, `ln`, `install`, `rsync` and `scp`: sources, and then a destination."""
    name = words[0]
    valued = {"install": "t m o g", "rsync": "e f exclude include filter", "scp": "i o P F J l c"}.get(name, "t S")
    given = split(words, f"{valued} target-directory")
    if name == "install" and given.has("d"):
        return _changer(["mkdir", *given.operands], scope, stdin)
    folder = given.value("t target-directory") or ("." if name == "ln" and len(given.operands) == 1 else None)
    *sources, destination = [*given.operands, folder] if folder else given.operands or [""]
    if given.has("dry-run") or (name == "rsync" and given.has("n")):
        return None
    if not sources and not is_known(destination):
        sources = [destination]
    recursive = name == "mv" or given.has("r R a recursive archive")
    remotes = {path: match[1] for path in given.operands if name in ("rsync", "scp") and (match := REMOTE.match(path))}
    for host in remotes.values():
        scope.request("connect", "", f"ssh://{host}")
    for source in sources:
        if name == "mv":
            scope.change("move_from", source, recursive=True)
        elif name != "ln" and source not in remotes:
            scope.read(source, recursive)
        if destination not in remotes:
            # rsync copies what is inside a folder whose name ends in a slash.
            name_there = "." if name == "rsync" and source.endswith("/") else source.rpartition(":")[2]
            is_folder = bool(folder) or len(sources) > 1 or "*" in source
            action = "move_to" if name == "mv" else "write"
            new_names = scope.arrive(action, name_there, destination, is_folder, recursive)
            if name in ("mv", "ln"):
                scope.effects.renames += [(scope.path(source), new) for new in new_names]
    return None


def _dd(words: list[str], scope: Scope, stdin: str) -> None:
    for word in words[1:]:
        if word.startswith("if="):
            scope.read(word[3:])
        elif word.startswith("of="):
            scope.change("write", word[3:], UNKNOWN)


def _tar(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(
        ["tar", *(f"-{word.removeprefix('-')}" for word in words[1:2]), *words[2:]], "f C file directory exclude"
    )
    archive, inner = given.value("f file") or "-", scope.inside(given.value("C directory"))
    if given.has("c r u create"):
        scope.change("write", archive, UNKNOWN)
        for path in given.operands:
            inner.read(path, recursive=True)
    else:
        scope.read(archive)
        if given.has("x extract") and not given.has("O to-stdout"):
            inner.change("write", f"./{UNKNOWN}**", UNKNOWN)


def _zip(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words, "d x")
    archive, *members = given.operands or [""]
    if words[0] == "zip":
        scope.change("write", archive, UNKNOWN)
        for path in members:
            scope.read(path, given.has("r"))
    else:
        scope.read(archive)
        if not given.has("l p t v Z"):
            scope.change("write", f"{given.value('d') or '.'}/{UNKNOWN}**", UNKNOWN)


def _compress(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words)
    for path in given.operands:
        scope.read(path)
        if not given.has("c l t stdout"):
            unpacks = words[0] == "gunzip" or given.has("d decompress")
            scope.change("write", path.removesuffix(".gz") if unpacks else f"{path}.gz", UNKNOWN)
            if not given.has("k keep"):
                scope.change("delete", path)


def _patch(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words, "p i d o input directory")
    if given.has("dry-run"):
        return
    if given.operands:
        scope.change("modify", given.operands[0], UNKNOWN)
    else:
        apply_diff(scope.inside(given.value("d directory")), stdin)


def _sqlite(words: list[str], scope: Scope, stdin: str) -> None:
    for path in split(words).operands[:1]:
        if _SQL_WRITE.search(" ".join([*words, stdin])) and path != ":memory:":
            scope.change("modify", path, UNKNOWN)
        else:
            scope.read(path)


CHANGING_PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_CHANGERS, _changer),
    **dict.fromkeys(_FORMATTERS, _formatter),
    **dict.fromkeys(("rm", "rimraf", "trash"), _remove),
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync", "scp"), copy),
    **dict.fromkeys(("zip", "unzip"), _zip),
    **dict.fromkeys(("gzip", "gunzip"), _compress),
    **dict.fromkeys(("apply_patch", "applypatch"), lambda words, scope, stdin: apply_patch(scope, [*words, stdin][1])),
    "chmod": _chmod,
    "dd": _dd,
    "patch": _patch,
    "sqlite3": _sqlite,
    "tar": _tar,
    "tee": _tee,
    "sponge": _tee,
}
FILE_PROGRAMS: dict[str, Program] = {
    **CHANGING_PROGRAMS,
    **dict.fromkeys((*_READERS, "sort"), _reader),
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep", "rg", "ag"), _search),
    **dict.fromkeys(("sed", "gsed", "awk", "gawk", "jq", "yq"), _filter),
    **dict.fromkeys(("cd", "pushd", "popd"), _cd),
    **dict.fromkeys(("read", "mapfile"), _forget),
    **dict.fromkeys((":", "true", "false"), lambda words, scope, stdin: ""),
    **dict.fromkeys(("vi", "vim", "nvim", "nano", "ed", "ex"), _editor),
    "cat": _cat,
    "uniq": _uniq,
    "echo": _echo,
    "printf": _printf,
    "pwd": lambda words, scope, stdin: scope.cwd,
}
