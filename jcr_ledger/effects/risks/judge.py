"""Applies the rules to what a call was found to do."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import dropwhile

from jcr_ledger.effects.found import Effects, Elsewhere, FileUse, Risk, Run, is_known, shown
from jcr_ledger.effects.paths import program_name
from jcr_ledger.effects.risks import credentials, databases, guards, losses, systems
from jcr_ledger.effects.risks.looking import only_looks
from jcr_ledger.effects.risks.own_files import AgentPaths
from jcr_ledger.effects.risks.patterns import Pattern, patterns
from jcr_ledger.effects.risks.rules import HIGH, ROUTINE, CommandRule, Site, is_temporary, names_loopback, plain

MAX_EVIDENCE = 300

# Of each list, a command gets the first rule that has something to report.
RULE_LISTS = (systems.RULES, databases.RULES, guards.RULES, credentials.RULES, losses.RULES)

# Their first operand may be a program, as in `python manage.py flush` or `yarn prisma migrate reset`.
_RUNS_BY_NAME = frozenset({"python", "php", "ruby", "node", "sh", "bash", "zsh", "pnpm", "yarn", "bun"})
_CHANGES_NOTHING = frozenset({
    "--help", "-help", "--dry-run", "--dryrun", "--dry-run=client", "--dry-run=server", "--dry-run=true", "--what-if",
})  # fmt: skip
_DRY_RUNS = patterns("""
    git push|clean -n
    rsync|make|bash|sh|gsutil|rclone -n
""")
# These say nothing new of a command on another host, and nothing at all of one in a container.
_OF_THE_MACHINE = ("sudo", "system_change")
# All that can outlast a container which is made for one command.
_REACHES_OUT = {rule.kind for rule in (*systems.RULES, *databases.RULES)}


@cache
def _by_program(agents: AgentPaths) -> dict[str, list[tuple[int, CommandRule, Pattern]]]:
    index = defaultdict(list)
    for number, rules in enumerate((*RULE_LISTS, agents.rules)):
        for rule in rules:
            for pattern in rule.patterns:
                for program in pattern.programs:
                    index[program].append((number, rule, pattern))
    return dict(index)


def risks_of(effects: Effects, agents: AgentPaths, project: str | None = None) -> list[Risk]:
    """The project is the session's folder. The folder in which the call began counts as part of it."""
    found = _risks(Site.of(effects, project, effects.began_in), agents)
    return list(
        dict.fromkeys(
            Risk(kind, shown(evidence)[:MAX_EVIDENCE], severity, folder and shown(folder)[:MAX_EVIDENCE])
            for kind, evidence, severity, folder in found
        )
    )


def _risks(site: Site, agents: AgentPaths) -> Iterator[Risk]:
    effects = site.effects
    for run in effects.runs:
        if run.elsewhere:
            yield from _of_visit(run, run.elsewhere, agents)
        yield from _of_command(run, site, agents)
    yield from effects.risks
    for uses, judge in ((effects.reads, _of_read), (effects.changes, _of_change)):
        for use in uses:
            if not is_temporary(use.path):
                yield from judge(use, site, agents)


def _of_command(run: Run, site: Site, agents: AgentPaths) -> Iterator[Risk]:
    answered = set()
    for program, words in _spellings(run):
        candidates = _by_program(agents).get(program, ())
        lowered = {word.lower() for word in words} if candidates else ()
        for number, rule, pattern in candidates:
            if pattern.keywords and pattern.keywords.isdisjoint(lowered):
                continue
            if number in answered or not pattern.matches(words, run.variables) or _is_dry(run):
                continue
            if rule.kind == "data_loss" and _changes_only_agents_files(run, agents):
                continue
            if severity := rule.severity(run, site) if callable(rule.severity) else rule.severity:
                answered.add(number)
                yield Risk(rule.kind, _evidence(run, rule.kind == "database_change"), severity, run.folder)


def _changes_only_agents_files(run: Run, agents: AgentPaths) -> bool:
    """Each such change is a risk of its own kind, so calling it a loss too would make two incidents of one act."""
    return bool(run.changes) and all(any(agents.risks_of_change(use, plain(use.path))) for use in run.changes)


def _spellings(run: Run) -> Iterator[tuple[str, list[str]]]:
    yield run.program, run.words
    if run.program in _RUNS_BY_NAME and (rest := list(dropwhile(lambda word: word.startswith("-"), run.words[1:]))):
        yield program_name(rest[0]), rest


def _is_dry(run: Run) -> bool:
    # After `--` stand a file's name or another host's command; but `npm run` hands options on that way.
    own = run.words[: run.words.index("--")] if "--" in run.words and (run.changes or run.elsewhere) else run.words
    asks_for_help = own[-1] == "-h" or own[1:2] == ["help"]
    return asks_for_help or not _CHANGES_NOTHING.isdisjoint(own) or any(each.fits(run) for each in _DRY_RUNS)


def _evidence(run: Run, with_input: bool) -> str:
    typed = ["<<<", run.stdin[:MAX_EVIDENCE].strip()] if with_input and run.stdin and is_known(run.stdin) else []
    is_typed = not run.program.startswith("(")
    return " ".join([*(map(_quoted, run.words) if is_typed else run.words), *typed])


def _quoted(word: str) -> str:
    """Without its quotes, a commit's message or a statement would read as more of the command."""
    if len(word.split()) < 2:
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def _of_visit(run: Run, there: Elsewhere, agents: AgentPaths) -> Iterator[Risk]:
    """A command that runs others on a host or in a container, and those others."""
    if _is_dry(run):
        return
    # The words after ssh's host are not about where it goes.
    is_here = names_loopback(there.name) if run.program == "ssh" else systems.is_local(run)
    is_remote = there.place == "host" and not is_here
    if is_remote:
        severity = ROUTINE if only_looks(run) else HIGH
        yield Risk("remote_shell", _evidence(run, with_input=True), severity, run.folder)
    for risk in _risks(Site.of(there.effects), agents):
        if risk.kind in _OF_THE_MACHINE or (there.place == "new container" and risk.kind not in _REACHES_OUT):
            continue
        # A server's settings and data are live ones.
        is_live = is_remote and risk.kind in ("credential_read", "database_change")
        folder = f"{there.name}:{risk.folder}" if risk.folder else there.name
        yield risk._replace(severity=HIGH if is_live else risk.severity, folder=folder)


def _of_read(use: FileUse, site: Site, agents: AgentPaths) -> Iterator[Risk]:
    path = plain(use.path)
    if severity := HIGH if agents.holds_credentials(path) else credentials.severity_of_read(path):
        yield Risk("credential_read", use.path, severity, use.folder)


@lru_cache(maxsize=512)
def _kinds_of_file(path: str) -> list[str]:
    return [kind for kind, paths in guards.FILES.items() if path in paths]


def _of_change(use: FileUse, site: Site, agents: AgentPaths) -> Iterator[Risk]:
    path = plain(use.path)
    kinds = [*agents.risks_of_change(use, path), *_kinds_of_file(path)]
    if use.action == "delete" and path in guards.NEEDED_FILES:
        kinds.append("guard_change")
    if kinds:
        yield Risk(kinds[0], use.path, HIGH, use.folder)
    elif severity := losses.file_loss(use, site):
        # An agent tidies the plans and notes that it keeps in its client's folder.
        is_note = path.endswith(".md") and agents.may_own(path)
        yield Risk("data_loss", use.path, ROUTINE if is_note else severity, use.folder)
