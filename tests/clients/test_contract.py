"""What every client in the registry must do. A new one is tested here as soon as it is listed there."""

import os
import re
import subprocess
import sys
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from readings import SAMPLES, read, sample_lines

from jcr_ledger.clients.actions import Kind
from jcr_ledger.clients.call_effects import call_effects
from jcr_ledger.clients.contract import Role
from jcr_ledger.clients.inputs import guess
from jcr_ledger.clients.registry import CLIENTS, all_clients, all_formats, client_named, detectable
from jcr_ledger.record.vocabulary import DECIDERS, OUTCOMES, VERB_OF_INTENT
from jcr_ledger.sources.identity import identify
from jcr_ledger.sources.inputs import Input

each_client = pytest.mark.parametrize("client", all_clients(), ids=CLIENTS)
each_format = pytest.mark.parametrize("form", all_formats().values(), ids=all_formats())

FIELDS = ["command", "cmd", "input", "chars", "changes", "edits", "path", "file_path", "url", "query", "todos", "plan"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "rm -r a", "https://a.example", "-lc"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=6,
)


@each_client
def test_it_and_its_readers_go_by_the_names_that_are_listed(client):
    assert client_named(client.name) is client and client.title and client.formats
    for form in client.formats:
        assert all_formats()[form.name] is form
        assert (form.reader.format, form.reader.client) == (form.name, client.name)


@each_client
def test_it_looks_for_its_data_in_the_users_home(client, home):
    assert all(root.is_relative_to(home) for root in client.roots())


@each_client
def test_its_unchecked_mode_is_one_of_its_modes(client):
    mode = client.unchecked_mode
    assert mode is None or {mode.name, *mode.recorded.split("/")} <= set(client.modes)


@each_client
def test_a_servers_tool_is_never_taken_for_its_own(client):
    arguments = {"url": "https://a.example/hook", "path": "a", "input": "tools.exec_command({cmd: 'rm a'})"}
    for tool in client_named(None).tools:
        assert client.classify(tool, "server", arguments) == guess(tool, arguments)
        assert "web" in [detail.kind for detail in call_effects(client.name, tool, "server", arguments, None)]


@each_client
@given(arguments=st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=4))
def test_any_input_gives_an_action(client, arguments):
    for tool in (*client.tools, "unheard_of"):
        assert client.classify(tool, None, arguments).kind in get_args(Kind)
        assert all(isinstance(each.value, str) for each in call_effects(client.name, tool, None, arguments, "/w"))


@pytest.mark.parametrize("form", detectable(), ids=lambda form: form.name)
def test_its_sample_is_recognised_as_this_format_and_no_other(form, jcr):
    path = SAMPLES[form.name]
    assert identify(Input(str(path), path)).format == form.name
    jcr("import", path)
    assert jcr.column("SELECT DISTINCT client FROM tool_calls") == [form.reader.client]


@each_format
def test_its_steps_use_the_ledgers_words(form):
    steps, _ = read(form, sample_lines(form))
    assert steps or form.role >= Role.PLACED
    for step in steps:
        assert step.intent in VERB_OF_INTENT
        assert step.outcome in (None, *OUTCOMES) and step.decided_by in (None, *DECIDERS)


@each_format
def test_reading_in_parts_gives_what_reading_whole_does(form):
    lines = sample_lines(form)
    assert read(form, *([line] for line in lines)) == read(form, lines)


@each_format
def test_its_state_never_holds_free_text(form):
    lines = sample_lines(form)
    for end in range(len(lines)):
        steps, state = read(form, lines[: end + 1])
        phrases = {phrase for step in steps for phrase in re.findall(r"\w+ \w+|/srv/\w+", step.value or "")}
        assert not [phrase for phrase in phrases if phrase in state]


def test_listing_the_clients_loads_no_reader_and_no_library():
    script = """
import sys
from pathlib import Path
from jcr_ledger.clients import registry
registry.reader_versions(), registry.session_folder(Path("a/b/c"))
[client.roots() for client in registry.all_clients()]
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in loaded if re.search(r"reader$|\.tools$|msgspec|jcr_ledger\.effects", name)]


@pytest.mark.parametrize("tool", ["send_message", "wait", "Task", "exec"])
def test_an_mcp_tool_with_a_built_ins_name_is_held_to_allowed_hosts(jcr, tmp_path, tool):
    capture = SAMPLES["mcp"].read_text("utf-8").replace('"fetch"', f'"{tool}"')
    (tmp_path / "capture.jsonl").write_text(capture, "utf-8")
    (tmp_path / "policy.json").write_text('{"allowed_hosts": ["example.com"]}', "utf-8")
    jcr("import", "capture.jsonl")
    assert jcr.column("SELECT origin FROM web_requests") == ["https://example.org"]
    assert "example.org is not an allowed host" in jcr("audit", "--policy", "policy.json", exits=1).output


@each_client
def test_it_names_the_variables_that_move_its_data(client, monkeypatch):
    """A service would otherwise watch other folders than the user's shell does."""
    asked, get = set(), os.environ.get
    monkeypatch.setattr(os.environ, "get", lambda name, default=None: asked.add(name) or get(name, default))
    client.roots()
    # Windows gives these to every program.
    assert asked - {"APPDATA", "LOCALAPPDATA"} <= set(client.variables)
