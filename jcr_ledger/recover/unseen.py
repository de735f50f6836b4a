"""Commands that may have changed a file without naming it: formatters, scripts, globs, and git moving the work tree."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.effects.found import UNKNOWN, Effects, Run, Scope, is_known, shown
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import base_name, lies_in, parents, program_name
from jcr_ledger.recover.calls import CALL_COLUMNS, Call, Calls, Moment
from jcr_ledger.recover.hashes import PrintedHash, printed_hashes

# Past this many commands that need a closer look, the rest are not looked at and the file is not exact.
MOST_COMMANDS = 600
_MOST_LISTED, _MOST_DIFFS = 5000, 20

_SCRIPTS = "js jsx ts tsx mjs cjs mts cts vue svelte astro"
_WEB = f"{_SCRIPTS} json jsonc css scss less html md mdx yaml yml graphql"
# The words that make a program rewrite files, and the endings of those files. No endings means any.
_REWRITERS = [
    (re.compile(words), endings.split())
    for words, endings in {
        r"(?:black|isort|ruff format|(?:autopep8|autoflake|yapf)\b.* (?:-i|--in-place)|ruff\b.* --fix)": "py pyi ipynb",
        r"(?:(?:gofmt|goimports|gofumpt)\b.* -\w*w|go (?:fmt|fix|generate)|golangci-lint (?:fmt|.*--fix))": "go",
        r"go (?:mod (?:tidy|edit)|get)": "mod sum",
        r"(?:rustfmt|cargo (?:\+\S+ )?(?:fmt|fix|clippy.* --fix))": "rs",
        r"cargo (?:add|remove|update)": "toml lock",
        r"(?:(?:prettier|biome)\b.* (?:-w|--write|--fix|--apply)|(?:deno|dprint) fmt)": _WEB,
        r"(?:eslint|oxlint|stylelint|markdownlint\S*)\b.* --fix": _WEB,
        r"(?:npm|pnpm|yarn|bun) (?:install|i|add|remove|uninstall|update|version)": "json lock yaml",
        r"(?:uv|poetry) (?:add|remove|lock|sync)": "toml lock",
        r"mix format": "ex exs heex",
        r"(?:rubocop|standardrb)\b.* (?:-[aA]|--auto-?correct\S*|--fix)": "rb",
        r"(?:terraform|tofu) fmt": "tf",
        r"(?:(?:dotnet|dart|swift|zig) (?:format|fmt)|swiftformat|ktlint.* -F|clang-format.* -i|php-cs-fixer|pint)": "",
        r"(?:pre-commit run|treefmt|lint-staged)": "",
        r"(?:\S+ )+(?:--update-snapshots?|--snapshot-update|-update|-u)": "snap golden ambr",
    }.items()
]
_TASK_RUNNERS = (
    "make",
    "just",
    "task",
    "mise",
    "rake",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "gradle",
    "gradlew",
    "mvn",
    "tox",
)
_REWRITING_TASK = re.compile(
    r"fmt|format|fix|gen(?:erate|\b)|codemod|spotless|tidy|prettier|bump|migrat", re.IGNORECASE
)
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "tsx", "sh", "bash", "zsh")
_ONLY_CHECKS = re.compile(r"(?:^| )(?:--check|--diff|--dry-run|--verify-no-changes|--check-formatted)\b|:check\b")
_IS_CHECK = re.compile(r"test|spec|check|lint|bench|verify", re.IGNORECASE)
_SCRIPT_FILE = re.compile(r"\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php)\Z")
# A tool in a hidden folder of the home was not written for this project.
_INSTALLED = re.compile(r"(?:\[user\]|~|^/root)/\.")
_WRITES = re.compile(r"write|\.dump\(|inplace|open\([^\n]*['\"][wa]b?['\"]|copy|rename|shutil", re.IGNORECASE)
_DISCARDING = re.compile(
    r"reset .*--(?:hard|merge|keep)|stash(?! (?:list|show|drop|pop|apply|clear|create))|clean .*-\w*f"
)
_MOVING = re.compile(
    r"(?:pull|merge|rebase|cherry-pick|revert|am|apply(?! --(?:check|stat|cached))|stash (?:pop|apply)|bisect)(?: |\Z)"
    r"|(?:checkout|switch) (?!(?:-q )?-[bBcC] \S+(?: -q)?\Z)"
)
# What a command must hold to be worth parsing, besides the file's name.
_WORTH_PARSING = re.compile(
    r"\b(?:reset|stash|clean|pull|merge|rebase|cherry-pick|revert|am|apply|bisect|checkout|switch|restore|patch)\b"
    r"|fmt|format|fix|prettier|biome|black|isort|autopep8|autoflake|yapf|goimports|gofumpt|gen|tidy|rubocop|lint-staged"
    r"|pre-commit|pint|ktlint|update|codemod|spotless|bump|migrat|\b(?:add|get|remove|install|sync|lock)\b| -\w*i\b"
    r"|\b(?:rm|mv|cp|rsync|tar|unzip|python[\d.]*|node|ruby|perl|php|deno|tsx|sh|bash|zsh)\b|[\s\"]\./"
)
_is_worth_parsing = lru_cache(maxsize=_MOST_LISTED)(_WORTH_PARSING.search)

_SESSIONS = """
    SELECT s.session_id FROM summary_sessions s LEFT JOIN texts t ON t.seq = s.project_seq
    WHERE coalesce(s.started_at, '') <= :until AND coalesce(s.ended_at, '~') >= :since
      AND (s.session_id IN (SELECT value FROM json_each(:sessions)) OR t.cwd IN (SELECT value FROM json_each(:folders)))
    ORDER BY s.started_at
"""
_COMMANDS = f"""
    SELECT {CALL_COLUMNS}, t.text
    FROM summary_sessions s CROSS JOIN events e ON e.session_id = s.session_id AND e.reading = s.reading
    CROSS JOIN summary_calls c ON c.seq = e.seq CROSS JOIN texts t ON t.seq = c.input_seq
    WHERE s.session_id = ? AND c.action IN ('shell', 'script') AND c.counted AND c.outcome <> 'denied'
"""


class Suspect(NamedTuple):
    call: Call
    why: str
    # It takes the agent's work away, as `git reset --hard` does, and does not add to it.
    discards: bool = False
    is_git: bool = False


class Unseen:
    """Looks in the sessions that touched the file, and in those that ran meanwhile in a folder above it."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls
        self._commands = cache(self._commands_of)
        self._effects = cache(self._effects_of)

    def between(self, path: str, own: list[Call], since: Moment, until: Moment) -> Iterator[Suspect]:
        """Oldest first. The file's `own` calls are left out, since its steps account for them."""
        name, named = base_name(path), {call.seq for call in own}
        commands = self._commands_between(path, own, since, until)
        found = [call for call, text in commands if name in text or _is_worth_parsing(text)]
        for call in found[:MOST_COMMANDS]:
            if suspect := _suspect(call, self._effects(call.seq), path, call.seq in named):
                yield suspect
        if len(found) > MOST_COMMANDS or len(commands) > _MOST_LISTED:
            yield Suspect(commands[-1][0], "too many commands ran afterwards to check them all")

    def last_hash(self, path: str, own: list[Call], since: Moment, until: Moment) -> PrintedHash | None:
        diffs = [call for call, text in self._commands_between(path, own, since, until) if " diff" in text]
        for call in diffs[: -_MOST_DIFFS - 1 : -1]:
            output = kept.finished.output if (kept := self._calls.kept(call.seq)) else ""
            if f"{base_name(path)}\n" in output:
                for printed in printed_hashes(call, self._effects(call.seq), output, path):
                    return printed
        return None

    def _commands_between(self, path: str, own: list[Call], since: Moment, until: Moment) -> list[tuple[Call, str]]:
        sessions = json.dumps(list({call.session_id for call in own}))
        wanted = {"since": since[0], "until": until[0], "sessions": sessions, "folders": json.dumps([*parents(path)])}
        found: list[tuple[Call, str]] = []
        for (session_id,) in self._calls.db.execute(_SESSIONS, wanted).fetchall():
            found += [each for each in self._commands(session_id) if since <= each[0].moment < until]
            if len(found) > _MOST_LISTED:
                break
        return sorted(found)

    def _commands_of(self, session_id: str) -> list[tuple[Call, str]]:
        return [(Call._make(call), text or "") for *call, text in self._calls.db.execute(_COMMANDS, (session_id,))]

    def _effects_of(self, seq: int) -> Effects:
        """Of a command, or of those in a script one after another."""
        if not (kept := self._calls.kept(seq, False)):
            return Effects()
        action = kept.finished.action
        if not action.script:
            return effects_of(action, kept.cwd)
        each = [effects_of(kept.client.classify(*call), kept.cwd) for call in action.script.calls()]
        return Effects([use for one in each for use in one.changes], runs=[run for one in each for run in one.runs])


def _suspect(call: Call, effects: Effects, path: str, is_own: bool) -> Suspect | None:
    for run in effects.runs:
        if run.started:
            continue
        said = f"`{shown(' '.join([run.program, *run.words[1:]]))[:60].splitlines()[0].strip()}`"
        if run.program == "git" and _is_near(run, path):
            words = " ".join(split(run.words, "C c git-dir work-tree", in_order=True).operands)
            if words.startswith("stash") and _takes_back_its_stash(effects):
                continue
            if _DISCARDING.match(words):
                return Suspect(call, f"{said} may have discarded it", discards=True, is_git=True)
            if _MOVING.match(words) and not run.changes:
                return Suspect(call, f"{said} may have changed it", words.startswith(("checkout", "switch")), True)
        for use in run.changes if run.program not in ("chmod", "chown", "mkdir", "touch", "rmdir") else ():
            if _may_reach(use.path, run, path) and not (is_own and lies_in(path, use.path) and use.path == path):
                is_loss = use.action in ("delete", "move_from") or run.program == "git"
                if not (is_own and is_loss) and (use.action == "modify" or is_loss or use.path != path):
                    return Suspect(
                        call,
                        f"{said} may have {'discarded' if is_loss else 'changed'} it",
                        is_loss,
                        run.program == "git",
                    )
        if not run.changes and (_rewrites(run, path) or _is_script(run, path)):
            return Suspect(call, f"{said} may have changed it")
    return None


def _takes_back_its_stash(effects: Effects) -> bool:
    stashes = [run.words for run in effects.runs if run.program == "git" and "stash" in run.words]
    return len(stashes) == 2 and "pop" not in stashes[0] and "pop" in stashes[1]


def _is_near(run: Run, path: str) -> bool:
    return run.folder is None or not is_known(run.folder) or lies_in(path, run.folder)


def _ending(path: str) -> str:
    return base_name(path).rpartition(".")[2]


def _may_reach(target: str, run: Run, path: str) -> bool:
    if target.startswith(UNKNOWN):
        # Such as the files that `xargs sed -i` is given. A temporary folder's name is as unknown, and far more common.
        return run.program not in ("rm", "mv", "cp", "git", "tar", "unzip", "ln") and _is_near(run, path)
    pattern = re.sub(f"{UNKNOWN}[^/]*", "*", target).replace("[", "[[]")
    depth = pattern.count("/")
    candidates = [path] if "**" in target else [each for each in (*parents(path), path) if each.count("/") == depth]
    if not any(fnmatchcase(each, pattern) for each in candidates):
        return False
    is_formatter = [endings for words, endings in _REWRITERS if words.match(" ".join([run.program, *run.words[1:]]))]
    return not is_formatter or not is_formatter[0] or _ending(path) in is_formatter[0]


def _rewrites(run: Run, path: str) -> bool:
    words = [run.program, *run.words[1:]]
    words = words[2:] if words[1:2] == ["-m"] else words
    line = " ".join(words)
    if _ONLY_CHECKS.search(line):
        return False
    if run.program in _TASK_RUNNERS and _REWRITING_TASK.search(" ".join(split(words).operands[:2])):
        return _is_near(run, path)
    for pattern, endings in _REWRITERS:
        if (match := pattern.match(line)) and not line[match.end() :][:1].isalnum():
            scope = Scope.at(run.folder)
            named = [word.removesuffix("/...") for word in words[1:] if re.search(r"[./]", word) and word[0] != "-"]
            places = [scope.path(word) for word in named] if "go" in endings or "py" in endings else []
            is_reached = any(lies_in(path, each) or "*" in each or not is_known(each) for each in places)
            return (not endings or _ending(path) in endings) and (is_reached or (not places and _is_near(run, path)))
    return False


def _is_script(run: Run, path: str) -> bool:
    """Code that names the file and writes, or a script file that is no test, since nothing shows what that does."""
    operands = split(run.words, in_order=True).operands
    is_interpreter = run.program in _INTERPRETERS
    code = " ".join([*run.words[1:], run.stdin])
    if is_interpreter and _WRITES.search(code):
        return base_name(path) in code or (
            _is_near(run, path) and re.search(r"glob|walk|listdir|readdir", code) is not None
        )
    script = operands[0] if is_interpreter and operands else run.words[0]
    if not _SCRIPT_FILE.search(script) or "\n" in script or _IS_CHECK.search(program_name(script)):
        return False
    place = Scope.at(run.folder).path(script)
    return place != path and (base_name(path) in code or (_is_near(run, path) and not _INSTALLED.search(place)))
