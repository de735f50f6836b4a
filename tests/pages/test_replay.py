"""What the terminal, the pages and the files share: order, wording, diffs, markup and the lineage tree."""

import json
import sqlite3
from contextlib import closing
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transcripts import Claude, Codex

from jcr_ledger.replay.calls import call_input
from jcr_ledger.replay.lineage import lineage
from jcr_ledger.replay.markup import markdown
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import bare_step
from jcr_ledger.replay.wording import call_summary


def laid_out(tool, arguments):
    return call_input(bare_step(tool=tool), json.dumps(arguments))


def script(*recorded):
    session = Codex().prompt("Go")
    source = 'await tools.exec_command({cmd: "ls"}); try { await tools.exec_command({cmd: "rm -r x"}) } catch {}'
    session.add("response_item", type="custom_tool_call", name="exec", call_id="call_script", input=source)
    for command in recorded:
        item = {"type": "CommandExecution", "id": f"exec-{len(command)}", "command": command, "exit_code": 0}
        session.add("event_msg", type="item_completed", item=item)
    return session.add(
        "response_item", type="custom_tool_call_output", call_id="call_script", output="Script completed"
    )


def test_a_script_never_vouches_for_commands_that_left_no_record(jcr):
    printed = jcr("replay", script("ls").write()).stdout
    (line,) = [line for line in printed.splitlines() if "ls; rm -r x" in line]
    assert "unconfirmed" in line and " ok " not in line
    assert "1 of the 2 calls in this script left no record" in printed
    printed = jcr("replay", script("ls", "rm -r x").write()).stdout
    assert "script ran" in printed and "no record" not in printed


def test_subagents_are_nested_under_their_calls(examples):
    steps = examples.json("replay", examples.incident)["timeline"]
    depths = [(step["tool_name"], step["depth"]) for step in steps if step["action"] == "tool_call"]
    assert depths[:7] == [("Bash", 0), ("Agent", 0), ("Agent", 1), ("Read", 2), ("Bash", 1), ("Bash", 1), ("Bash", 0)]


@pytest.mark.parametrize(
    ("tool", "arguments", "summary"),
    [
        ("Bash", {"command": "echo a\nrm b"}, "echo a ⏎ rm b"),
        ("Read", {"file_path": "/srv/shop/cart.py"}, "cart.py"),
        ("Read", {"file_path": "/backup/srv/shop/cart.py"}, "/backup/srv/shop/cart.py"),
        ("Bash", {"command": "rm -r /srv/shop/data"}, "rm -r /srv/shop/data"),
        ("mcp__tracker__close", {"id": 4, "why": "done"}, "id: 4, why: done"),
    ],
)
def test_a_call_in_one_line(tool, arguments, summary):
    assert call_summary(tool, json.dumps(arguments), "/srv/shop") == summary


lines = st.lists(st.sampled_from(["a", "b", "c c", "c d", " "]), max_size=12)


@given(lines, lines)
def test_an_edits_diff_holds_exactly_its_old_and_new_text(old, new):
    (diff,) = laid_out("Edit", {"file_path": "f", "old_string": "\n".join(old), "new_string": "\n".join(new)}).diffs
    assert [line.text for line in diff.lines if line.sign != "+"] == old
    assert [line.text for line in diff.lines if line.sign != "-"] == new


def test_a_patch_of_several_files():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n x\n-y\n+z\n*** Delete File: c\n*** End Patch"
    found = [
        (diff.path, diff.action, diff.count("+"), diff.count("-"))
        for diff in laid_out("apply_patch", {"input": patch}).diffs
    ]
    assert found == [("a", "move to b", 1, 1), ("c", "delete", 0, 0)]


names = st.sampled_from(["file_path", "edits", "old_string", "changes", "input", "command", "todos", "unified_diff"])
texts = st.sampled_from(["", "a\n", "*** Begin Patch\n@@\n*** Move to: x\n*** Add File: y\n\n+z", "apply_patch"])
values = st.recursive(
    st.none() | st.integers(0, 9) | texts, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=5
)


@given(
    st.sampled_from(["Edit", "Write", "apply_patch", "Bash", "exec", "TodoWrite"]),
    st.dictionaries(names, values, max_size=3),
)
def test_any_input_can_be_shown(tool, arguments):
    shown = laid_out(tool, arguments)
    assert not arguments or shown.command or shown.diffs or shown.checklist or shown.fields
    assert "\n" not in call_summary(tool, json.dumps(arguments))


TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"


class Harmless(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split()
        for name, value in attributes:
            assert name in ("class", "href", "rel", "start", "target", "title")
            assert name != "href" or value.lower().startswith(("http://", "https://"))


pieces = [
    "[a](",
    "![a](",
    ")",
    "<",
    ">",
    '"',
    "javascript:x",
    "data:x",
    "http://x",
    "//x",
    "\n",
    "```",
    "|",
    ":-",
    "img ",
]


@given(st.lists(st.sampled_from(pieces)))
def test_markdown_makes_only_harmless_markup(parts):
    Harmless().feed(markdown("".join(parts)))


def graph_of(jcr, session_id):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        return lineage(Replay(db, session_id))


def test_the_tree_counts_each_call_once_and_no_nodes_overlap(crowded):
    for session_id, calls in crowded.rows("SELECT session_id, tool_calls FROM sessions"):
        nodes = graph_of(crowded, session_id).nodes
        assert len(nodes[0][0].calls) == calls
        seen = [node for node, _, is_seen in nodes if is_seen]
        for at, a in enumerate(seen):
            for b in seen[:at]:
                assert a.y >= b.y + b.height or b.y >= a.y + a.height or a.x >= b.x + b.width or b.x >= a.x + a.width


def test_the_tree_has_every_kind_of_node(crowded):
    ids = crowded.column("SELECT session_id FROM sessions")
    found = {(node.kind, node.label) for each in ids for node, _, _ in graph_of(crowded, each).nodes}
    assert found >= {
        ("human", "Human"), ("agent", "Codex"), ("subagent", "List generated folders"), ("server", "postgres"),
        ("tool", "query"), ("file", "shop/tax.py"), ("host", "docs.python.org"), ("group", "Prompts 1 to 8"),
    }  # fmt: skip


def test_subagents_nested_past_the_recursion_limit(jcr, tmp_path):
    agent = session = Claude().prompt("Go deep")
    for number in range(400):
        child = agent.delegate(f"a{number}", f"Level {number}")
        agent.write("deep")
        agent = child
    agent.write("deep")
    jcr("import", tmp_path / "deep")
    assert sum(node.kind == "subagent" for node, _, _ in graph_of(jcr, session.id).nodes) == 400


def test_a_subagent_that_no_call_started_is_put_down_to_no_prompt(jcr):
    session = Claude().prompt("Go")
    child = session.delegate("a1", "Sweep").run("rm -r cache")
    del session.records[1:]
    jcr("import", session.run("ls").write(), child.write())
    with closing(sqlite3.connect(jcr.ledger)) as db:
        steps = Replay(db, session.id).steps
    assert {(step.agent_id, step.turn) for step in steps} == {(None, 1), ("a1", 0)}
