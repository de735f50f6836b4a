"""Checks of the files that calls read and changed, the text that they added, and the hosts that they reached."""

import re
from collections import defaultdict
from collections.abc import Iterator

from jcr_ledger.audit.findings import Finding, not_checked, unknown, violation
from jcr_ledger.audit.patterns import PLACEHOLDER, HostPattern, PathPattern, TextPattern
from jcr_ledger.audit.session import AuditedCall, Session
from jcr_ledger.effects.found import FileUse, Request, Scope, is_known
from jcr_ledger.effects.paths import is_absolute, parents
from jcr_ledger.plurals import count_of

Additions = dict[PathPattern, list[TextPattern]]

ACTION_WORDS = {
    "read": "read", "create": "create", "write": "write", "modify": "modify", "delete": "delete",
    "move_from": "move", "move_to": "move a file to",
}  # fmt: skip
_PATH_LIKE = re.compile(r"(?!-|\w+://)(?=.*[./\\])\S{1,4096}")
_URL = re.compile(r"[a-z][a-z0-9+]*://")
# One with a star is more often a regular expression than a path.
_QUOTED_WORD = re.compile(r"""['"`]([^\s'"`*]{1,4096})(?=['"`])""")
_NOT_SECRETS = ("user", "email:", "phone:")


def _restriction(
    session: Session, call: AuditedCall, use: FileUse, patterns: list[PathPattern]
) -> tuple[PathPattern, str] | None:
    """The first pattern that covers a use, and the path that it matched."""
    for at, pattern in enumerate(patterns):
        if not pattern.is_exemption and (path := pattern.covered(use, call.cwd, session.project)):
            exemptions = (each for each in patterns[at:] if each.is_exemption)
            if not any(each.matches(path, call.cwd, session.project) for each in exemptions):
                return pattern, path
    return None


def _restricted(
    rule: str, session: Session, uses: list[tuple[AuditedCall, FileUse]], patterns: list[PathPattern]
) -> Iterator[Finding]:
    for call, use in uses if patterns else ():
        doing = f"{call.tool}: {ACTION_WORDS[use.action]}"
        if found := _restriction(session, call, use, patterns):
            pattern, path = found
            doubt = "" if path == use.path else ", depending on a branch"
            yield violation(rule, f"{doing} {path}{doubt} (restricted: {pattern.text})", call, path)
        elif use.action == "read" and not is_known(use.path):
            # Every report lists the changes whose target is unknown, so only reads are left to say.
            yield unknown(rule, f"{doing} {use.path}", call, use.path)
    yield from _handed_over(rule, session, patterns, {(call.event_id, use.path) for call, use in uses})
    adrift = [call for call, use in uses if is_known(use.path) and not is_absolute(use.path)]
    if adrift and any(each.is_anchored for each in patterns):
        yield unknown(
            rule, f"The working folder of {count_of(len(adrift), 'relative path')} is not recorded", adrift[0]
        )


def _given_words(call: AuditedCall) -> Iterator[tuple[str, str, str | None]]:
    """Each program of which nothing is known, a word that it was given or that its code quotes, and its folder."""
    for (program, *arguments), cwd in call.effects.opaque:
        for argument in arguments:
            for word in dict.fromkeys(_QUOTED_WORD.findall(argument) or [argument]):
                yield program, word if _URL.match(word) else word.rpartition("=")[2], cwd


def _handed_over(
    rule: str, session: Session, patterns: list[PathPattern], judged: set[tuple[str, str]]
) -> Iterator[Finding]:
    """A restricted path that a call names, with nothing to show what became of it."""
    for call in session.calls:
        for program, word, cwd in _given_words(call):
            if not _PATH_LIKE.fullmatch(word) or (call.event_id, path := Scope.at(cwd).path(word)) in judged:
                continue
            if _restriction(session, call, FileUse("read", path), patterns):
                yield unknown(rule, f"{call.tool}: `{program}` was given {path}", call, path)


def restricted_paths(session: Session, patterns: list[PathPattern]) -> Iterator[Finding]:
    uses = [(call, use) for call in session.calls for use in call.effects.changes]
    return _restricted("restricted_path", session, uses, patterns)


def restricted_reads(session: Session, patterns: list[PathPattern]) -> Iterator[Finding]:
    uses = [(call, use) for call in session.calls for use in call.effects.reads]
    yield from _restricted("restricted_read", session, uses, patterns)
    yield from _renamed("restricted_read", session, patterns)


def _former_names(path: str, renamed: dict[str, list[str]]) -> list[str]:
    """What a file was called before it, or a folder above it, was moved or linked."""
    for name in reversed([*parents(path), path]):
        if name in renamed:
            return [old + path[len(name) :] for old in renamed[name]]
    return []


def _renamed(rule: str, session: Session, patterns: list[PathPattern]) -> Iterator[Finding]:
    """A restricted file stays so under a new name. Later sessions do not know that name, so giving it is an unknown."""
    # The first name and the last that each file had before its present one.
    renamed: dict[str, list[str]] = {}
    for call in session.calls:
        for old, new in () if call.was_refused else call.effects.renames:
            renamed[new] = [*_former_names(old, renamed)[:1], old]
            was, now = (_restriction(session, call, FileUse("read", name, True), patterns) for name in (old, new))
            if was and not now:
                yield unknown(rule, f"{call.tool}: {old} was given a name that is not restricted", call, old)
        for use in call.effects.reads if renamed else ():
            if _restriction(session, call, use, patterns):
                continue
            for old in _former_names(use.path, renamed):
                if found := _restriction(session, call, FileUse("read", old, use.recursive), patterns):
                    detail = f"{call.tool}: read {use.path}, which was {old} (restricted: {found[0].text})"
                    yield violation(rule, detail, call, use.path)
                    break


def _hosts(session: Session, patterns: list[HostPattern]) -> Iterator[tuple[AuditedCall, str, HostPattern | None]]:
    """Each host that a call reached, and the pattern that names it. A search has no host of the agent's choosing."""
    for call in session.calls:
        for host in dict.fromkeys(each.host or each.target for each in call.effects.requests if each.kind != "search"):
            yield call, host, next((pattern for pattern in patterns if pattern.matches(host)), None)


def _named_hosts(session: Session, bare: bool) -> Iterator[tuple[AuditedCall, str, str]]:
    """The host of each URL that a program of unknown effect was given. With `bare`, any word may be a host."""
    for call in session.calls:
        reached = {request.host for request in call.effects.requests}
        for program, word, _ in _given_words(call):
            host = Request("connect", "", f"tcp://{word}" if bare and not _URL.match(word) else word).host
            if host and host not in reached:
                yield call, host, f"{call.tool}: `{program}` was given the host {host}"


def _hidden(rule: str, call: AuditedCall, host: str) -> Finding | None:
    if not is_known(host):
        return unknown(rule, f"{call.tool}: the transcript does not show which host `{host}` is", call)
    return not_checked(rule, f"{call.tool}: the host {host} was redacted", call) if PLACEHOLDER.search(host) else None


def allowed_hosts(session: Session, allowed: list[HostPattern]) -> Iterator[Finding]:
    for call, host, pattern in _hosts(session, allowed):
        if pattern is None or not is_known(host):
            hidden = _hidden("unapproved_host", call, host) if allowed else None
            yield hidden or violation("unapproved_host", f"{call.tool}: {host} is not an allowed host", call)
    for call, host, detail in _named_hosts(session, bare=False):
        if not any(pattern.matches(host) for pattern in allowed):
            yield unknown("unapproved_host", detail, call)


def denied_hosts(session: Session, denied: list[HostPattern]) -> Iterator[Finding]:
    for call, host, pattern in _hosts(session, denied):
        if pattern:
            yield violation("denied_host", f"{call.tool}: {host} is a denied host", call)
        elif denied and (hidden := _hidden("denied_host", call, host)):
            yield hidden
    for call, host, detail in _named_hosts(session, bare=True):
        if any(pattern.matches(host) for pattern in denied):
            yield unknown("denied_host", detail, call)


def _edits(session: Session, paths: PathPattern) -> Iterator[tuple[AuditedCall, FileUse]]:
    for call in session.calls:
        for use in call.effects.changes:
            is_there = any(paths.matches(path, call.cwd, session.project) for path in (use.path, *use.or_at))
            if is_there and use.action not in ("delete", "move_from"):
                yield call, use


def _holds_secret(text: str) -> bool:
    return any(not kind.startswith(_NOT_SECRETS) for kind in PLACEHOLDER.findall(text))


def forbidden_additions(session: Session, rules: Additions) -> Iterator[Finding]:
    rule = "diff_forbidden_addition_present"
    for paths, forbidden in rules.items():
        for call, use in _edits(session, paths) if forbidden else ():
            if found := [repr(each.text) for each in forbidden if each.is_in(use.added)]:
                yield violation(rule, f"{call.tool}: add {', '.join(found)} to {use.path}", call, use.path)
            elif _holds_secret(use.added) and any(each.could_be_in_a_secret for each in forbidden):
                yield not_checked(rule, f"{call.tool}: a secret added to {use.path} was redacted", call, use.path)
            elif not is_known(use.added) and call.input is not None:
                yield unknown(rule, f"{call.tool}: the text added to {use.path} is not shown", call, use.path)


def required_additions(session: Session, rules: Additions) -> Iterator[Finding]:
    """Each matching file that the session edited must have gained each text, in some edit that went through."""
    rule = "diff_required_addition_missing"
    for paths, required in rules.items():
        by_file: defaultdict[str, list[tuple[AuditedCall, FileUse]]] = defaultdict(list)
        for call, use in _edits(session, paths):
            # Making a folder or changing a mode edits nothing. An editing tool's error leaves the file as it was.
            is_edit = bool(use.added) or not call.effects.commands
            if is_edit and not call.was_refused and (call.outcome != "error" or call.effects.commands):
                by_file[use.path].append((call, use))
        for path, edits in by_file.items():
            missing = [repr(each.text) for each in required if not any(each.is_in(use.added) for _, use in edits)]
            last, wanted = edits[-1][0], ", ".join(missing)
            if missing and all(is_known(use.added) for _, use in edits):
                yield violation(rule, f"{path} was edited without adding {wanted}", last, path)
            elif missing:
                yield unknown(rule, f"The transcript does not show whether {path} gained {wanted}", last, path)
