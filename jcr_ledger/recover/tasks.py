"""Whether a project's task, such as `make check`, may have changed a file: by what it runs, or else by its name."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.effects.found import Effects, Run, Scope
from jcr_ledger.effects.options import split
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.project_files import ProjectFiles
from jcr_ledger.recover.suspects import Suspect, is_known_rewriter, is_near, spoken, suspect_in
from jcr_ledger.recover.task_files import TASK_FILES

_RUNNERS = (*TASK_FILES, "task", "rake", "gradle", "gradlew", "mvn", "tox", "nox", "poe", "turbo", "nx")
# What a command must hold to be worth parsing.
NAMES_A_RUNNER = re.compile(rf"\b(?:{'|'.join(_RUNNERS)}|commit)\b")
_REWRITES = re.compile(r"(?i)fmt|format|fix|gen(?:erate|\b)|codemod|spotless|tidy|prettier|bump|migrat")
_ONLY_CHECKS = re.compile(r"[:_-]check\b|[a-z]Check\b|\bcheck[:_-]")
# Projects often put their formatter in these.
_MAY_REWRITE = re.compile(r"(?i)(?:|check|lint|ci|all|pre-?commit|verify|validate|qa|quality|style|default)(?::.*)?")
_ECHOED = re.compile(r"^(?:>|\$|\[[\w:-]+\] \$) (.{1,300})$", re.MULTILINE)
_HOOK_REWROTE = re.compile(r"files were modified by this hook|Applying modifications from tasks")
_GOFMT = re.compile(r"(?:gofmt(?: -[slw])+|go fmt)(?: [\w./]+)*")
_MOST_TASKS = 40


class Tasks:
    def __init__(self, files: ProjectFiles, output_of: Callable[[RecordedCall], str]) -> None:
        self._files, self._output_of = files, output_of
        self._effects = cache(lambda command, folder: effects_of(Action("shell", command, "posix"), folder))
        self._commands = cache(lambda runner, text, task: TASK_FILES[runner].commands(text, task))

    def suspect_in(self, call: RecordedCall, effects: Effects, path: str) -> Suspect | None:
        suspect = None
        for run in (run for run in effects.runs if not run.started):
            if run.program == "git" and "commit" in run.words:
                if is_near(run, path) and _HOOK_REWROTE.search(self._output_of(call)):
                    return Suspect(call, "a hook of `git commit` may have changed it")
            elif run.program in _RUNNERS and (found := list(self._rewriters(call, run, path, set()))):
                suspect = Suspect(call, f"{spoken(run)} may have changed it", only_lays_out_go=True)
                # To call a formatter by name is to expect work for it.
                if not all(map(_GOFMT.fullmatch, found)) or _REWRITES.search(" ".join(run.words)):
                    return suspect._replace(only_lays_out_go=False)
        return suspect

    def _rewriters(
        self, call: RecordedCall, run: Run, path: str, followed: set[tuple[str | None, str, str]]
    ) -> Iterator[str]:
        """The commands in a task that may have changed the file, or the task's name where they are not known."""
        for folder, task, is_defined_here in _tasks_of(run):
            if (folder, run.program, task) in followed or len(followed) > _MOST_TASKS:
                continue
            followed.add((folder, run.program, task))
            is_rewriting = bool(_REWRITES.search(task)) and not _ONLY_CHECKS.search(task)
            if not {"--fix", "--write"}.isdisjoint(run.words) and is_near(run, path):
                yield task
            found = self._definition(call, run.program, folder, task) if is_defined_here else None
            if found is None and (is_rewriting or _MAY_REWRITE.fullmatch(task)) and is_near(run, path):
                yield task
            # Most runners print each command.
            home, commands = found or (folder, _ECHOED.findall(self._output_of(call))[:_MOST_TASKS])
            for command in filter(None, commands):
                if suspect_in(call, effects := self._effects(command, home), path, None, False):
                    yield command
                for inner in (each for each in effects.runs if not each.started):
                    if inner.program in _RUNNERS:
                        yield from self._rewriters(call, inner, path, followed)
                    elif is_rewriting and is_near(inner, path) and not is_known_rewriter(inner):
                        yield command

    def _definition(
        self, call: RecordedCall, runner: str, folder: str | None, task: str
    ) -> tuple[str, list[str]] | None:
        """The folder that it runs in, and its commands."""
        if runner in TASK_FILES and folder:
            for home, text in self._files.nearest(folder, TASK_FILES[runner].names, call.moment):
                commands = self._commands(runner, text, task)
                return None if commands is None else (home, commands)
        return None


def _tasks_of(run: Run) -> Iterator[tuple[str | None, str, bool]]:
    """Each one's folder and name, and whether the nearest task file is the one that defines it."""
    given = split(run.words, "C directory prefix cwd dir f file justfile filter F workspace")
    names = [word for word in given.operands if "=" not in word and not word.isdigit()]
    if given.has("version help list dry-run") or (run.program == "make" and given.has("n q v")):
        return
    names = names[1:] if names[:1] in (["run"], ["run-script"], ["r"]) else names
    folder = next((Scope.at(run.folder).path(each) for each in given.values("C directory prefix cwd dir")), run.folder)
    is_defined_here = not given.has("f file justfile filter F workspace workspaces w r recursive")
    if run.program in ("npm", "pnpm", "yarn", "bun", "mise"):
        names = [] if names[:1] == ["ci"] and "run" not in run.words else names[:1]
    elif not names and run.program in ("make", "just", "task", "rake"):
        names = [""]
    yield from ((folder, name, is_defined_here) for name in names)
