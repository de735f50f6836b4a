"""Whether a command may have changed a file that it does not name: a formatter, a script, a glob, or git."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from jcr_ledger.effects.found import UNKNOWN, Effects, Run, Scope, is_known, shown
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import base_name, lies_in, parents, program_name
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.command_steps import KEEP_CONTENT
from jcr_ledger.recover.outputs import is_output_of, may_land_on
from jcr_ledger.recover.project_files import WEB_ENDINGS, ending_of
from jcr_ledger.recover.task_files import TASK_FILES

# The words that make a program rewrite files, and the endings of those files. No endings means any.
_REWRITERS = [
    (re.compile(words), endings.split())
    for words, endings in {
        r"(?:black|isort|ruff format|(?:autopep8|autoflake|yapf)\b.* (?:-i|--in-place)|ruff\b.* --fix)": "py pyi ipynb",
        r"(?:(?:gofmt|goimports|gofumpt)\b.* -\w*w|go (?:fmt|fix|generate)|golangci-lint (?:fmt|.*--fix))": "go",
        r"go (?:mod (?:tidy|edit)|get)": "mod sum",
        r"(?:rustfmt|cargo (?:\+\S+ )?(?:fmt|fix|clippy.* --fix))": "rs",
        r"cargo (?:add|remove|update)": "toml lock",
        r"(?:(?:prettier|biome)\b.* (?:-w|--write|--fix|--apply)|(?:deno|dprint) fmt)": WEB_ENDINGS,
        r"(?:eslint|oxlint|stylelint|markdownlint\S*)\b.* --fix": WEB_ENDINGS,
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
_FORMATS = re.compile(r"(?i)(?<!--)(?<![a-z])(?:auto)?format(?!.?check)|fmt\b|prettier|--fix\b|--write\b")
_HOOK_LENGTH = 500
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "tsx", "sh", "bash", "zsh")
_EDITOR = re.compile(r"n?vim?|nano|e[dx]|emacs|sd|fastmod|comby|stylua|unix2dos|[\w-]+(?:fmt|format|formatter)")
_REWRITING_OPTIONS = frozenset({"--write", "--fix", "--in-place", "--inplace", "--update-all", "--apply"})
_REWRITING_COMMAND = re.compile(
    r"\S+ (?:run |task )?(?:fmt|format|fix|codemod|pre-commit)(?: |\Z)|(?:jscodeshift|codemod)\b|codespell\b.* -w"
    r"|(?:ast-grep|sg)\b.* -U|go run \S*gen"
)
_TAKE_ANY_WORD = frozenset(
    ("echo", "printf", "grep", "rg", "find", "ls", "cd", "mkdir", "cat", "which", "man", "gh", *TASK_FILES)
)
# A script or module that has no ending, but whose name tells.
_REWRITING_SCRIPT = re.compile(r"[\w./-]*[./][\w-]*(?:fmt|format|fix|rewrite|rename|codemod|generate|migrate)[\w-]*")
_OTHER_CHECKOUT = re.compile(
    r"gh pr checkout|jj (?:restore|edit|new|rebase|abandon|undo)|(?:hg|svn|sl) (?:revert|up|update|merge|switch|goto)\b"
)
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
WORTH_PARSING = re.compile(
    r"\b(?:reset|stash|clean|pull|merge|rebase|cherry-pick|revert|am|apply|bisect|checkout|switch|restore|patch)\b"
    r"|fmt|format|fix|prettier|biome|black|isort|autopep8|autoflake|yapf|goimports|gofumpt|gen|tidy|rubocop|lint-staged"
    r"|--write|--in-?place|stylua|pre-commit|pint|ktlint|update"
    r"|>[^&>\n]*[$`*]|\b(?:tee|sponge|dd|truncate)\b| -o| --?(?:out|dest)|_out="
    r"|jscodeshift|codespell|ast-grep|rewrite|rename|\b(?:jj|hg|svn|sl|sg) "
    r"|codemod|spotless|bump|migrat|\b(?:add|get|remove|install|sync|lock)\b| -\w*i\b"
    r"|\b(?:rm|mv|cp|rsync|tar|unzip|python[\d.]*|node|ruby|perl|php|deno|tsx|sh|bash|zsh)\b|[\s\"]\./"
)
# What it must hold to take a file away: a word of git's that changes files, or one for deleting or moving.
MAY_DISCARD = re.compile(
    r"(?is)\A(?=.*?git).*?\b(?:reset|stash|clean|checkout|switch|restore|apply|clone|submodule)\b"
    r"|\b(?:rm|mv|del|erase|rd|ri|mi|ren|rni|os\.replace|from os)\b"
    r"|rm(?:dir|tree|sync)|move|delete|unlink|rename|shred|trash|rimraf|patch|rsync"
)


class Suspect(NamedTuple):
    call: RecordedCall
    why: str
    # It takes the agent's work away, as `git reset --hard` does, and does not add to it.
    discards: bool = False
    is_git: bool = False
    # A task that could change it only by running `gofmt`.
    only_lays_out_go: bool = False


def suspect_in(call: RecordedCall, effects: Effects, path: str, top: str | None, is_own: bool) -> Suspect | None:
    """`top` is the top of the session's checkout. A call that names the file `is_own`, and has steps for that."""
    runs = [run for run in effects.runs if not run.started]
    for run in runs:
        said = spoken(run)
        if run.program == "git" and (is_near(run, path) or _share_checkout(run.folder or "", path, top)):
            words = " ".join(split(run.words, "C c git-dir work-tree", in_order=True).operands)
            if words.startswith("stash") and _takes_back_its_stash(effects):
                continue
            if _DISCARDING.match(words):
                return Suspect(call, f"{said} may have discarded it", discards=True, is_git=True)
            if _MOVING.match(words) and not any(is_known(use.path) for use in run.changes):
                return Suspect(call, f"{said} may have changed it", words.startswith(("checkout", "switch")), True)
        elif _OTHER_CHECKOUT.match(" ".join([run.program, *run.words[1:]])) and is_near(run, path):
            return Suspect(call, f"{said} may have changed it", is_git=True)
        for use in run.changes if run.program not in KEEP_CONTENT else ():
            is_loss = use.action in ("delete", "move_from") or run.program == "git"
            has_step = is_own and lies_in(path, use.path) and (use.path == path or use.action != "modify")
            is_written = not is_loss and use.action != "create" and may_land_on(use, path)
            if not has_step and (is_written or _may_reach(use.path, run, path)):
                verb = "discarded" if is_loss else "changed"
                return Suspect(call, f"{said} may have {verb} it", is_loss, run.program == "git")
        if not run.changes and (_rewrites(run, path) or _is_script(run, path) or _is_rewriter_of(run, path)):
            return Suspect(call, f"{said} may have changed it")
        if not run.changes and is_output_of(run, path):
            return Suspect(call, f"{said} may have written over it")
    for use in set(effects.changes).difference(*(run.changes for run in runs)):
        if may_land_on(use, path) or (is_known(use.path) and not is_own and _matches(path, use.path)):
            return Suspect(call, "a command's output may have been written to it")
    return None


def spoken(run: Run) -> str:
    return f"`{' '.join(shown(' '.join([run.program, *run.words[1:]])).split())[:60].strip()}`"


def is_known_rewriter(run: Run) -> bool:
    return any(words.match(" ".join([run.program, *run.words[1:]])) for words, _ in _REWRITERS)


def may_format(hook: str, path: str) -> bool:
    """For a client's hook, which learns of the file on its standard input."""
    starts = [match.start() for match in re.finditer(r"(?<![\w.-])\w", hook[:_HOOK_LENGTH])]
    known = [endings for words, endings in _REWRITERS[:-1] if any(words.match(hook, at, _HOOK_LENGTH) for at in starts)]
    return any(not each or ending_of(path) in each for each in known) if known else bool(_FORMATS.search(hook))


def _share_checkout(folder: str, path: str, top: str | None) -> bool:
    """Git moves the whole work tree, from any folder in it. A hidden folder may hold another work tree."""
    return bool(top and lies_in(path, top) and lies_in(folder, top) and "/." not in folder[len(top) :])


def _is_rewriter_of(run: Run, path: str) -> bool:
    """A program that no rule knows, but whose name or options say that it rewrites what it is given."""
    line = " ".join([run.program, *run.words[1:]])
    is_told_to = not _REWRITING_OPTIONS.isdisjoint(run.words) or _REWRITING_COMMAND.match(line)
    if run.program in _TAKE_ANY_WORD or not (is_told_to or _EDITOR.fullmatch(run.program)):
        return False
    is_known_program = run.program in ("git", "gofmt", "shfmt", "clang-format")
    if is_known_program or _ONLY_CHECKS.search(line) or is_known_rewriter(run):
        return False
    given = [word for word in run.words[1:] if not word.startswith("-")]
    # Without paths it takes the whole folder. Those in a container say nothing of this machine's.
    if is_told_to and (run.elsewhere or run.program == "go" or not any(re.search(r"[./]", word) for word in given)):
        return is_near(run, path)
    return any(lies_in(path, place) or _matches(path, place) for place in map(Scope.at(run.folder).path, given))


def _matches(path: str, glob: str) -> bool:
    """Square brackets are a placeholder's or a folder's own. `*` spans folders."""
    if choice := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
        # Only one choice is spelled out, so that many cannot multiply.
        rest = re.sub(r"\{[^{}]*,[^{}]*\}", "*", glob[choice.end() :])
        return any(_matches(path, glob[: choice.start()] + each + rest) for each in choice[1].split(","))
    glob = glob.replace("**/", "*")
    return fnmatchcase(path, glob.replace("[", "[[]")) if "*" in glob or "?" in glob else path == glob


def _takes_back_its_stash(effects: Effects) -> bool:
    stashes = [run.words for run in effects.runs if run.program == "git" and "stash" in run.words]
    return len(stashes) == 2 and "pop" not in stashes[0] and "pop" in stashes[1]


def is_near(run: Run, path: str) -> bool:
    return run.folder is None or not is_known(run.folder) or lies_in(path, run.folder)


def _may_reach(target: str, run: Run, path: str) -> bool:
    if target.startswith(UNKNOWN):
        # Such as the files that `xargs sed -i` is given. A temporary folder's name is as unknown, and far more common.
        return run.program not in ("rm", "mv", "cp", "git", "tar", "unzip", "ln") and is_near(run, path)
    pattern = re.sub(rf"{UNKNOWN}(?:\*\*/|[^/]*)|\*\*/", "*", target)
    depth = pattern.count("/")
    candidates = [path] if "**" in target else [each for each in (*parents(path), path) if each.count("/") == depth]
    if not any(_matches(each, pattern) for each in candidates):
        return False
    is_formatter = [endings for words, endings in _REWRITERS if words.match(" ".join([run.program, *run.words[1:]]))]
    return not is_formatter or not is_formatter[0] or ending_of(path) in is_formatter[0]


def _rewrites(run: Run, path: str) -> bool:
    words = [run.program, *run.words[1:]]
    words = words[2:] if words[1:2] == ["-m"] else words
    line = " ".join(words)
    if _ONLY_CHECKS.search(line):
        return False
    for pattern, endings in _REWRITERS:
        if (match := pattern.match(line)) and not line[match.end() :][:1].isalnum():
            scope = Scope.at(run.folder)
            named = [word.removesuffix("/...") for word in words[1:] if re.search(r"[./]", word) and word[0] != "-"]
            places = [scope.path(word) for word in named] if "go" in endings or "py" in endings else []
            is_reached = any(lies_in(path, each) or "*" in each or not is_known(each) for each in places)
            return (not endings or ending_of(path) in endings) and (is_reached or (not places and is_near(run, path)))
    return False


def _is_script(run: Run, path: str) -> bool:
    """Code that names the file and writes, or a script file that is no test, since nothing shows what that does."""
    operands = split(run.words, in_order=True).operands
    is_interpreter = run.program in _INTERPRETERS
    code = " ".join([*run.words[1:], run.stdin])
    script = operands[0] if is_interpreter and operands else run.words[0]
    is_file = "\n" not in script and (_SCRIPT_FILE.search(script) or _REWRITING_SCRIPT.fullmatch(script))
    if is_interpreter and not is_file and _WRITES.search(code):
        return base_name(path) in code or (
            is_near(run, path) and re.search(r"glob|walk|listdir|readdir", code) is not None
        )
    if not is_file or _IS_CHECK.search(program_name(script)):
        return False
    place = Scope.at(run.folder).path(script)
    return place != path and (base_name(path) in code or (is_near(run, path) and not _INSTALLED.search(place)))
