"""What a project's task runs, by its Makefile, justfile, package.json or mise.toml."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from typing import NamedTuple

from jcr_ledger.clients.records import obj, string

_VARIABLE = re.compile(r"^(?:export )?(\w+) *[:?]*= *(.*)", re.MULTILINE)
_RULE = re.compile(r"^(@?\w[^:=#\n]*)::?(?!=)(.*)\n((?:(?:[ \t#].*)?\n)*)", re.MULTILINE)
_USE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")


class TaskFile(NamedTuple):
    names: tuple[str, ...]
    # From the file's text and a task's name to its commands, or None if it has no such task. "" names the default.
    commands: Callable[[str, str], list[str] | None]


def _recipe(runner: str, text: str, task: str) -> list[str] | None:
    text = text.replace("\r\n", "\n").replace("\\\n", " ") + "\n"
    values = {name: value.strip("\"'") for name, value in _VARIABLE.findall(text)} | {"MAKE": "make"}
    rules = [(names.lstrip("@").split(), needs, body) for names, needs, body in _RULE.findall(text)]
    default = re.search(r"^\.DEFAULT_GOAL *:?= *(\S+)", text, re.MULTILINE)
    task = task or (default[1] if default else rules[0][0][0] if rules else "")
    commands = []
    for _, needs, body in (found := [rule for rule in rules if task in rule[0]]):
        needs, _, inline = needs.partition("#")[0].partition(";")
        # A name with a dot or a slash is a file that the task is made from.
        commands += [f"{runner} {each}" for each in needs.split() if re.fullmatch(r"\w[\w-]*", each)]
        lines = (line.strip().lstrip("@+-") for line in (inline, *body.split("\n")))
        commands += [_USE.sub(lambda use: values.get(use[1] or use[2], use[0]), line) for line in lines if line]
    return [each.replace("$$", "$") for each in commands] if found else None


def _script(text: str, task: str) -> list[str] | None:
    try:
        scripts = obj(obj(json.loads(text)).get("scripts"))
    except (ValueError, RecursionError):
        return None
    return [string(scripts.get(prefix + task)) for prefix in ("pre", "", "post")] if task in scripts else None


def _mise_task(text: str, task: str) -> list[str] | None:
    def texts(value: object) -> list[str]:
        return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]

    try:
        found = obj(tomllib.loads(text).get("tasks")).get(task or "default")
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, dict):
        return texts(found) or None
    needs = texts(found.get("depends")) + texts(found.get("depends_post"))
    return [*(f"mise run {shlex.quote(each)}" for each in needs), *texts(found.get("run")), *texts(found.get("file"))]


TASK_FILES = {
    "make": TaskFile(("GNUmakefile", "Makefile", "makefile"), lambda text, task: _recipe("make", text, task)),
    "just": TaskFile(("justfile", "Justfile", ".justfile"), lambda text, task: _recipe("just", text, task)),
    "mise": TaskFile(("mise.toml", ".mise.toml"), _mise_task),
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"), TaskFile(("package.json",), _script)
    ),
}
