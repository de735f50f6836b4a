"""How a Codex call ended. Outputs have no error flag, so this reads the header that Codex puts before them."""

import re

from jcr_ledger.clients.codex.tools import AGENT_TOOLS, RESOURCE_TOOLS
from jcr_ledger.clients.mcp_results import result_text
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, as_arguments, integer, obj, string, text_of

_HEADER = re.compile(
    # A command can span lines, and hold anything.
    r"(?s:Command: .*?\n(?=(?:Chunk ID: \w+\n)?Wall time: [^\n]*\n(?:Process |aborted)))?"
    r"(?:(?:Chunk ID|Wall time|Total output lines|Original token count|Command|Warning: truncated)[: ][^\n]*\n+)*"
    r"(?:(?:Process exited with code|Exit code:) (?P<code>-?\d{1,9})"
    r"|(?:Process running with session|Script running with cell) ID (?P<running>\w{1,40})"
    r"|(?P<aborted>aborted(?: by user|\Z))"
    r"|(?P<timeout>command timed out))"
)
INVALID = re.compile(r"failed to parse function arguments|unsupported (?:custom tool )?call")
_FAILURE = re.compile(
    rf"{INVALID.pattern}|Script failed|failed in sandbox|execution error|error: |err: |[\w/]+ failed(?: for `|:)"
    r"|(?:Wall time: [^\n]*\nOutput:\s*)?tool call (?:error|failed)|Full-history forked agents|collab \w+ failed"
    r"|unknown process id|[iI]nvalid (?:patch|hunk)|patch detected without|Failed to |unable to locate image"
)
# The tools that answer with JSON, a set phrase or nothing if they succeed, and with a sentence if they fail.
_TERSE_TOOLS = frozenset({
    *AGENT_TOOLS, *RESOURCE_TOOLS, "spawn_agent", "interrupt_agent", "wait", "update_plan", "view_image",
    "request_user_input", "create_goal", "update_goal", "tool_search", "request_permissions", "spawn_agents_on_csv",
    "report_agent_job_result",
})  # fmt: skip
_COMPLAINT = re.compile(
    r"(?![\[{]|Script |Wall time)[^\n]{0,300}?\b(?:fail(?:ed|s)|error|not|no|cannot|can't|unable|unavailable|unknown"
    r"|invalid|unsupported|must|requires|only|already|limit|is closed|missing|empty|cancelled)\b",
    re.IGNORECASE,
)
# Those that answer with a file's lines or with names, which may hold any word, so only Codex's own phrases count.
_FILE_TOOLS = ("read_file", "list_dir", "grep_files")
_FILE_FAILURE = re.compile(
    r"failed to (?:read|inspect|launch) |unable to access `|rg (?:failed|timed out)|\w+ (?:must (?:be|not)|exceeds) "
)
_OLD_EXIT_CODE = re.compile(r"failed in sandbox [^\n]{0,100}exit code: (\d{1,9})")
# Early releases say "sandbox denied" of any command that fails there, so the system's own words have to show it.
_OLD_SANDBOX_DENIAL = re.compile(
    r"failed in sandbox(?! None)\b.*?(Read-only file system|Operation not permitted|Permission denied)", re.DOTALL
)
_SANDBOX_DENIAL = re.compile(r"(?:Codex\()?Sandbox\(?Denied\b(?:.*?\bexit_code: (-?\d{1,9}))?", re.DOTALL)
SANDBOX_DENIED = '"Sandbox(Denied …)"'
# What Codex puts before the reason for a refusal.
_WRAPPER = re.compile(
    r"(?:Wall time: [^\n]*\nOutput:\s*)?"
    r"(?:\w+ failed for `.*?`: (?=CreateProcess|Rejected|Sandbox|Codex\()|\w+ failed: |execution error: )?"
    r'(?:CreateProcess \{ message: ")?(?P<rejected>Rejected\(\\*")?',
    re.DOTALL,
)

# The opening words of that reason, who refused, and the words to quote as the basis.
_REFUSALS = [
    (re.compile(pattern, re.DOTALL), decider, f'"{words}"')
    for pattern, decider, words in (
        (r"(?:exec command |patch )?rejected by user(?! approval)", "human", "rejected by user"),
        (r"user (?:cancelled|rejected) MCP tool call", "human", "user cancelled MCP tool call"),
        (r"approval request failed", "cannot_ask", "approval request failed"),
        (r"[^\n]{0,40}interactive approval is unavailable", "cannot_ask", "interactive approval is unavailable"),
        (r"patch rejected: writing ", "sandbox", "patch rejected: writing is blocked"),
        (r"approval policy is \w+; reject command", "mode", "approval policy is …; reject command"),
        (r"[^\n]{0,40}blocked by PreToolUse hook", "hook", "blocked by PreToolUse hook"),
        (r"This action was rejected due to unacceptable risk", "mode", "rejected due to unacceptable risk"),
        (r"approval required by policy(?: rule)?, but ", "mode", "approval required by policy, but …"),
        (r"MCP tool call requires approval, but ", "mode", "requires approval, but …"),
        (r"MCP tool call blocked by app configuration", "rule", "blocked by app configuration"),
        (r"Network access to [^\n]{0,300}? was blocked", "sandbox", "Network access to … was blocked"),
        (r"(?:request_user_input|update_plan) is [^\n]{0,80}? in \w+ mode", "mode", "… in this mode"),
        # No rule matched these. Codex takes the command for dangerous, and the policy lets it ask nobody.
        (r"`.*?` rejected: blocked by policy", "mode", "rejected: blocked by policy"),
        (r"`.*?` rejected: rm -f style commands", "mode", "rm -f style commands are not permitted"),
        (r"`.*?` rejected: ", "rule", "`…` rejected:"),
        (r"(?:exec )?command rejected: ", None, "command rejected"),
        (r"patch rejected", None, "patch rejected"),
    )
]


def output_text(output: object) -> tuple[str, int | None]:
    """The text of an output in any of its forms, and an exit code if the form has a field for one."""
    if isinstance(output, str) and output.startswith('{"output"'):
        output = as_arguments(output)
    if not isinstance(output, dict):
        return text_of(output), None
    code = integer(obj(output.get("metadata")).get("exit_code"))
    if code is None and isinstance(output.get("success"), bool):
        code = int(not output["success"])
    return text_of(output.get("output", output.get("content", output.get("input", output)))), code


def refusal(text: str) -> Verdict | None:
    wrapper = _WRAPPER.match(text)
    reason = wrapper.end() if wrapper else 0
    if stopped := _SANDBOX_DENIAL.match(text, reason):
        return Verdict("denied", "sandbox", SANDBOX_DENIED, integer(stopped[1]))
    for pattern, decider, words in _REFUSALS:
        if pattern.match(text, reason):
            return Verdict("denied", decider, words)
    # A hook's refusal is in its own words, and does not say that a hook wrote them.
    return Verdict("denied", "unknown", '"Rejected(…)"') if wrapper and wrapper["rejected"] else None


def script_refusal(output: str) -> Verdict | None:
    """The refusal of one of its calls that a script ended with."""
    return refusal(output.partition("Script error:\n")[2])


def judge_output(tool: str | None, text: str, code: int | None) -> tuple[Verdict, str | None]:
    """The verdict, and the id of the process or script if it is still running. `tool` is None for an MCP server's."""
    if code is not None:
        return exited(code), None
    if header := _HEADER.match(text):
        if header["running"]:
            return Verdict("ok", running=True), header["running"]
        if header["aborted"]:
            return Verdict("interrupted"), None
        return Verdict("error") if header["timeout"] else exited(int(header["code"])), None
    if refused := refusal(text):
        return refused, None
    if text.startswith("Script terminated"):
        return Verdict("interrupted"), None
    if text.startswith("apply_patch verification failed"):
        return Verdict("error", "automatic", '"verification failed": invalid, so nobody was asked'), None
    if _FAILURE.match(text) or (tool in _TERSE_TOOLS and _COMPLAINT.match(text)):
        code = int(old[1]) if (old := _OLD_EXIT_CODE.match(text)) else None
        if stopped := _OLD_SANDBOX_DENIAL.match(text):
            return Verdict("denied", "sandbox", f'"{stopped[1]}" inside the sandbox', code), None
        return Verdict("error", exit_code=code), None
    if tool in _FILE_TOOLS and _FILE_FAILURE.match(text):
        return Verdict("error"), None
    if text.startswith('{"content"') and as_arguments(text).get("isError") is True:
        return Verdict("error"), None
    return Verdict("ok"), None


def exited(code: int) -> Verdict:
    return Verdict("error" if code else "ok", exit_code=code)


def judge_item(item: Json) -> tuple[Verdict, str]:
    """The verdict and output of a finished command, patch or MCP call."""
    result = obj(item.get("result"))
    error = string(obj(item.get("error")).get("message") or result.get("Err"))
    result = obj(result.get("Ok")) or result
    streams = string(item.get("stdout")) + string(item.get("stderr"))
    text = error or string(item.get("aggregated_output")) or streams or result_text(result)
    code, status = integer(item.get("exit_code")), item.get("status")
    if status == "declined":
        return refusal(text) or Verdict("denied", "unknown", "status=declined"), text
    if error:
        return refusal(error) or Verdict("error"), text
    if code is not None:
        return exited(code), text
    failed = status == "failed" or item.get("success") is False or result.get("isError") is True
    return Verdict("error" if failed else "ok"), text
