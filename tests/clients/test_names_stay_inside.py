"""Outside a client's folder, no code, SQL or template names its tools, fields, modes or paths.

Comments, docstrings and help may, to give an example.
"""

import ast
import re
from pathlib import Path

import pytest

from jcr_ledger.clients.registry import CLIENTS, all_clients, all_formats

ROOT = Path(__file__).parents[2]
FOLDERS = [f"{package.replace('.', '/')}/" for package in CLIENTS.values()]
EXEMPT = (
    *FOLDERS,
    "jcr_ledger/clients/packages.py",
    "jcr_ledger/clients/registry.py",
    # Frozen as 0.1.0 had it.
    "jcr_ledger/store/format1/",
)
# Names that a file may use, because there they belong to no one client.
SHARED = {
    # The fields that tools of any origin commonly have.
    "jcr_ledger/clients/inputs.py": {"file_path", "notebook_path", "old_string", "new_string", "replace_all"},
    "jcr_ledger/clients/mcp_names.py": {"mcp__"},
    "jcr_ledger/clients/hooks.py": {"mcp__"},
    # A record's outermost keys, by which one is found again after damage.
    "jcr_ledger/clients/records.py": {"sessionId", "leafUuid"},
    # A program that any shell can run.
    "jcr_ledger/effects/patches.py": {"apply_patch"},
    "jcr_ledger/effects/programs.py": {"apply_patch"},
    "jcr_ledger/recover/command_steps.py": {"PowerShell"},
    # A setting of systemd.
    "jcr_ledger/unattended/units.py": {"on-failure"},
}
FIELDS_AND_PATHS = {
    "file_path", "notebook_path", "old_string", "new_string", "replace_all", "subagent_type", "toolUseResult",
    "sessionId", "parentUuid", "leafUuid", "isSidechain", "isMeta", "permissionMode", "compact_boundary",
    "persisted-output", "cleanupPeriodDays", "unified_diff", "move_path", "session_meta", "response_item", "event_msg",
    "turn_context", "approval_policy", "sandbox_policy", "mcp__", ".claude", ".codex", "CLAUDE_CONFIG_DIR",
    "CODEX_HOME", "tool-results", "archived_sessions", "rollout-", *(f"client-{name}" for name in CLIENTS),
}  # fmt: skip
NAMES = {name for client in all_clients() for name in (*client.tools, *client.modes)} | {
    # The ledger's own formats, and the protocol's, are no agent's secret.
    name
    for name in (*CLIENTS, *all_formats())
    if not name.startswith(("jep", "mcp", "declared"))
}
# A name such as `Read`, `exec` or `plan` is also an ordinary word, and counts only where it is compared or matched.
ORDINARY = {name for name in NAMES - {*CLIENTS, "Bash"} if re.fullmatch(r"[A-Za-z][a-z]+|read-only", name)}


def any_of(names):
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


ANYWHERE = re.compile(rf"(?<![\w-])({any_of(NAMES - ORDINARY)})(?![\w-])|(?<!\w)({any_of(FIELDS_AND_PATHS)})")
COMPARED = re.compile(
    rf"""(?:tool|mode)\W{{0,4}}\s(?:[=!<>]+|(?i:(?:not )?in|is|like))\s[\s(\[{{]*["']({any_of(ORDINARY)})["']"""
)
COMMENT = re.compile(r"^\s*(?:--|//|#).*|\{#.*?#\}", re.MULTILINE)


def names_in(text, is_python):
    text = literals = COMMENT.sub("", text) if not is_python else text
    if is_python:
        nodes = list(ast.walk(ast.parse(text)))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        strings = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
        literals = "\n".join(node.value for node in strings if isinstance(node.value, str))
    return {name or field for name, field in ANYWHERE.findall(literals)} | set(COMPARED.findall(text))


def test_no_clients_name_is_used_outside_its_folder():
    paths = [ROOT / "metadata.yml", *(ROOT / "jcr_ledger").rglob("*"), *(ROOT / "datasette_plugins").rglob("*")]
    found = {}
    for path in paths:
        name = path.relative_to(ROOT).as_posix()
        if path.suffix in (".py", ".sql", ".html", ".js", ".css", ".yml") and not name.startswith(EXEMPT):
            found[name] = names_in(path.read_text("utf-8"), path.suffix == ".py") - SHARED.get(name, set())
    assert len(found) > 100
    uses = [f"{name}: {', '.join(sorted(names))}" for name, names in found.items() if names]
    assert not uses, "\n".join(uses)


@pytest.mark.parametrize(
    ("text", "is_python", "names"),
    [
        ('if step.tool == "exec": run(arguments["file_path"])', True, {"exec", "file_path"}),
        ("SELECT 1 WHERE c.tool IN ('wait') AND client = 'codex'", False, {"wait", "codex"}),
        ('{% if mode == "bypassPermissions" %}', False, {"bypassPermissions"}),
        ('"""As with Bash."""\nlabel = "Read"  # not exec_command', True, set()),
    ],
)
def test_the_search_finds_uses_and_passes_over_prose(text, is_python, names):
    assert names_in(text, is_python) == names
