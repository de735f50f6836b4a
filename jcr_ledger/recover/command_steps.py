"""What a shell command did to a file that it names: here-documents, appends, patches, copies, moves and deletions."""

import re
from collections.abc import Iterator

from jcr_ledger.clients.actions import Action, Edit
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.contents import Shown
from jcr_ledger.clients.inputs import patch_edits
from jcr_ledger.effects import patches
from jcr_ledger.effects.found import Effects, FileUse, Run, Scope, is_known
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import base_name, is_windows, lies_in
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.steps import FileStep, How, edit_steps, unknown_change

KEEP_CONTENT = ("touch", "chmod", "chown", "chgrp", "mkdir", "rmdir")
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<(?P<strips>-?)[ \t]*(?P<quote>['"\\]?)(?P<marker>\w+)['"]?(?P<rest>[^\n]*\n)"""
    r"(?P<body>(?:[^\n]*\n)*?)\t*(?P=marker)\r?(?:\n|\Z)"
)
_QUOTED = re.compile(r"""'[^']*'|"(?>\\.|[^"\\])*+\"""")
_BRANCH = re.compile(
    r"\|\|(?! *(?:true|:|exit)\b)|(?:^|[\s;&(])(?:if|case|while|until|for|test|\[\[?) |\(\) *\{|[^&>]&\s"
)
_LAYOUT = re.compile(r"[\s\\]+")
# Shells differ in what `echo` makes of a backslash, and only the plainest of `printf` is followed.
_UNSURE_PRINTING = re.compile(r"\becho (?!-n?e\b)[^\n]*\\|\bprintf [^\n]*%[^s]")
# Outside quotation marks, the shell expands these.
_EXPANDED = re.compile(r"\b(?:echo|printf) [^\n;&|>]*[*?~{\[$]")
# What follows such a command's `&&` may not have run, and a later statement hides that from the exit status.
_MAY_FAIL = re.compile(
    r"(?:\A|[;\n(]|&&)\s*+(?!(?:cd|mkdir|echo|printf|cat|touch|chmod|set|export|rm -r?f)\b)[^;\n&]+&&"
)


def command_steps(call: RecordedCall, action: Action, cwd: str | None, path: str) -> Iterator[FileStep]:
    command = action.command or ""
    if patches.is_only_a_patch(command):
        yield from _patch_steps(call, command, Scope.at(cwd).inside(action.folder), path)
        return
    effects = effects_of(action, cwd)
    is_powershell = action.dialect == "powershell" or (action.dialect == "native" and is_windows(cwd))
    outline = _HERE_DOCUMENT.sub(r"\g<rest>", command)
    doubt = None
    # What follows the last line that names the file has no bearing on it.
    end = outline.find("\n", outline.rfind(base_name(path))) if base_name(path) in outline else -1
    bare = _QUOTED.sub("", outline if end < 0 else outline[:end])
    if _BRANCH.search(bare) or _may_be_skipped(bare, has_more=end >= 0 and bool(outline[end:].strip())):
        doubt = "the command has branches, so that part may not have run"
    elif is_powershell:
        doubt = "PowerShell chooses the encoding and the line endings"
    elif _UNSURE_PRINTING.search(outline[: end + 1 or None]) or _EXPANDED.search(bare):
        doubt = "what `echo` or `printf` wrote depends on the shell"
    for step in _changes(call, command, effects, path):
        yield step._replace(shown=step.shown._replace(doubt=step.shown.doubt or doubt))


def _may_be_skipped(bare: str, has_more: bool) -> bool:
    condition = _MAY_FAIL.search(bare)
    return condition is not None and (has_more or re.search(r"[;\n]\s*\S", bare[condition.end() :]) is not None)


def _patch_steps(call: RecordedCall, patch: str, scope: Scope, path: str) -> Iterator[FileStep]:
    for edit in patch_edits(patch):
        yield from edit_steps(call, Shown(edit.path, edit=edit), scope, path)


def _changes(call: RecordedCall, command: str, effects: Effects, path: str) -> Iterator[FileStep]:
    # A change that belongs to no innermost command is a redirection.
    makers = {id(use): run for run in effects.runs if not run.started for use in run.changes}
    patched = set()
    for use in effects.changes:
        run = makers.get(id(use))
        target = use.or_inside if use.or_inside and lies_in(path, use.or_inside) else use.path
        if not lies_in(path, target) or (run and run.program in KEEP_CONTENT):
            continue
        if run and run.program in patches.PROGRAM_NAMES:
            if run.number not in patched:
                yield from _patch_steps(call, [*run.words, run.stdin][1], Scope.at(run.folder), path)
            patched.add(run.number)
        elif use.action in ("delete", "move_from"):
            yield FileStep(call, "delete", Shown(path))
        elif run and (source := _copied_from(run, use)):
            yield FileStep(call, "copy", Shown(path), source + path[len(target) :])
        elif run and run.program == "git" and "apply" not in run.words:
            yield FileStep(call, "discard", Shown(path, doubt=_other_revision(run)))
        elif target == path and is_known(use.added) and (run is None or run.program in ("tee", "sponge")):
            yield _written(call, command, use)
        elif use.action != "create":
            maker = f"`{run.program}`" if run else "a program's output"
            yield unknown_change(call, path, f"{maker} may have changed it, and the new text is not recorded")


def _other_revision(run: Run) -> str | None:
    words = split(run.words, "C c", in_order=True).operands
    given = split(words[: words.index("--")] if "--" in words else words, "s source")
    revisions = given.values("s source")
    if words[0] == "checkout":
        revisions += given.operands[: max(len(given.operands) - len(run.changes), 0) if "--" not in words else None]
    is_other = given.has("ours theirs p patch") or any(each != "HEAD" for each in revisions)
    return "git took it from another commit than HEAD" if is_other else None


def _copied_from(run: Run, arrival: FileUse) -> str | None:
    if run.program not in ("cp", "mv") and run.words[:2] != ["git", "mv"]:
        return None
    # Nothing shows whether `cp -n` or `mv -i` did anything.
    if any(re.fullmatch(r"-\w*[niu]\w*|--(?:no-clobber|update).*", word) for word in run.words):
        return None
    sources = run.reads or [use for use in run.changes if use.action == "move_from"]
    arrivals = [use for use in run.changes if use.action != "move_from"]
    source = next((each.path for each, use in zip(sources, arrivals, strict=False) if use is arrival), None)
    return source if source and is_known(source) and "*" not in source else None


def _written(call: RecordedCall, command: str, use: FileUse) -> FileStep:
    """The parser changes a here-document's line endings and some backslashes, so its text is taken afresh."""
    text, doubt = use.added, None
    documents = list(_HERE_DOCUMENT.finditer(command))
    alike = [each for each in documents if _LAYOUT.sub("", each["body"]) == _LAYOUT.sub("", text)]
    bodies = {re.sub(r"(?m)^\t+", "", each["body"]) if each["strips"] else each["body"] for each in alike}
    if len(bodies) == 1 and (alike[0]["quote"] or not re.search(r"[\\`$]", alike[0]["body"])):
        text = bodies.pop()
    elif text and documents and not any(line in _HERE_DOCUMENT.sub("", command) for line in text.split("\n")[:1]):
        doubt = "the shell filled in parts of the here-document"
    how: How = "write" if use.action == "write" else "append"
    return FileStep(call, how, Shown(use.path, edit=Edit("write", use.path, text), doubt=doubt))
