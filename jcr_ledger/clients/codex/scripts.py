"""A script of Codex's `exec` tool, and how the calls in it stand to those that Codex recorded."""

import re
from collections.abc import Callable, Sequence

from jcr_ledger.clients.actions import InnerCall
from jcr_ledger.clients.codex.javascript import inner_calls
from jcr_ledger.clients.inputs import command_of, patch_action
from jcr_ledger.clients.records import obj
from jcr_ledger.effects.found import is_known
from jcr_ledger.effects.paths import base_name, from_uri

_RECORDED_AS = {"web__run": "web_search", "Bash": "exec_command"}
_CALL = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?>\\.|(?!\1)[^\\]){1,400}+)|\btools\.(?!exec_command)(\w+)\(""")
# The calls that Codex records when they run, and leaves out when they are refused.
_RECORDED_CALL = re.compile(r"\btools\.(?:exec_command|shell_command|shell|apply_patch|mcp__\w+)\(")


class CodexScript:
    language = "js"

    def __init__(self, source: str) -> None:
        self._source = source

    def calls(self) -> list[InnerCall]:
        return inner_calls(self._source)

    def unrecorded(self, recorded: Sequence[InnerCall]) -> list[InnerCall]:
        written, have = self.calls(), set(map(_signature, recorded))
        signatures = list(map(_signature, written))
        # A record that matches no literal call is taken to be that of a computed one.
        unmatched = {tool for tool, _ in have.difference(signatures)}
        return [
            call
            for call, (tool, content) in zip(written, signatures, strict=True)
            if (tool, content) not in have and not (tool in unmatched and (not content or not is_known(content)))
        ]

    def expected_records(self) -> int:
        return len(_RECORDED_CALL.findall(self._source))

    def may_matter(self, command_may_matter: Callable[[str], bool]) -> bool:
        source = self._source
        has_other_tools = source.count("tools") > source.count("tools.exec_command(")
        return has_other_tools or command_may_matter(source.replace("\\n", "\n").replace('\\"', '"'))

    def summary(self) -> str:
        return "; ".join(name or _unescaped(command) for _, command, name in _CALL.findall(self._source[:20_000]))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)


def _signature(call: InnerCall) -> tuple[str, str]:
    """What a call in a script has in common with the record of it."""
    tool, server, arguments = call
    if server or tool.startswith("mcp__"):
        name = tool if tool.startswith("mcp__") else f"mcp{server}{tool}"
        return "".join(filter(str.isalnum, name)), ""
    if tool == "apply_patch":
        paths = [*(edit.path for edit in patch_action(arguments).edits), *obj(arguments.get("changes"))]
        return tool, " ".join(sorted(base_name(from_uri(path)) for path in paths))
    return _RECORDED_AS.get(tool, tool), command_of(arguments) or ""
