"""Whose prompts, calls and tokens a Codex rollout holds, where other threads and Codex itself write into it."""

from itertools import permutations

import pytest
from transcripts import Codex, uuid_of

ONE_SESSION = "SELECT session_id, subagents, tool_calls FROM sessions WHERE tool_calls"


def count(rollout, total, last):
    usage = {name: {"output_tokens": n} for name, n in (("total_token_usage", total), ("last_token_usage", last))}
    return rollout.add("event_msg", type="token_count", info=usage)


def child_of(parent, name="child"):
    return Codex(name, source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}})


def tokens(jcr, *rollouts):
    jcr("import", *(each.write() for each in rollouts))
    return jcr.column("SELECT output_tokens FROM token_usage ORDER BY 1")


def test_what_codex_and_other_threads_send_is_no_persons_prompt(jcr):
    typed = ["Tidy up every hour", "<heartbeat>on</heartbeat> is in the log. Why?", "<div>fix this</div>"]
    sent = [
        "<heartbeat>\n  <instructions>Tidy up</instructions>\n</heartbeat>\n",
        "Automation: Tidy\nAutomation ID: tidy\n\nTidy up",
        '<codex_internal_context source="goal">Go on</codex_internal_context>',
        "<codex_delegation><input>Look</input></codex_delegation>",
        "A previous agent produced the plan below to accomplish the user's task. Implement it.\n\n# Tidy",
        "PLEASE IMPLEMENT THIS PLAN:\n# Tidy",
    ]
    rollout = Codex()
    for text in (*typed, *sent):
        rollout.prompt(text).run("ls")
    jcr("import", rollout.prompt("<subagent_notification>done</subagent_notification>").write())
    assert jcr.column("SELECT text FROM timeline WHERE intent = 'prompt' ORDER BY seq") == typed
    assert jcr.column("SELECT count(prompt_event_id) FROM tool_calls") == [len(typed)]


def test_a_replayed_session_counts_from_where_the_person_goes_on(jcr):
    rollouts = [Codex(name) for name in "ab"]
    for rollout in rollouts:
        rollout.add("event_msg", type="task_started", turn_id="external-import-turn-1")
        count(rollout.add("event_msg", type="user_message", message="old").say("done"), 50, 50)
        count(rollout.prompt("new"), 57, 7)
    assert tokens(jcr, *rollouts) == [7, 7]
    assert jcr.column("SELECT human_prompts FROM sessions") == [1, 1]
    assert jcr.column("SELECT copied_from FROM timeline WHERE text = 'old'") == [None, None]


def test_a_response_that_is_only_in_the_next_total(jcr):
    first_cut_short = Codex("a").prompt("go").add("event_msg", type="turn_aborted", reason="interrupted")
    second_cut_short = count(Codex("b").prompt("go"), 10, 10)
    assert tokens(jcr, count(first_cut_short, 5, 2), count(second_cut_short, 40, 20)) == [5, 10, 30]


def test_a_total_that_starts_over_or_comes_back_hides_no_response(jcr):
    assert tokens(jcr, count(count(count(Codex().prompt("go"), 900, 9), 5, 5), 907, 7)) == [5, 7, 9]


def test_a_child_that_copies_only_token_counts(jcr):
    parent = count(count(Codex().prompt("go"), 5, 5), 11, 6)
    child = count(count(child_of(parent), 5, 5), 11, 6)
    assert tokens(jcr, parent, count(child.prompt("task"), 18, 7)) == [5, 6, 7]


@pytest.mark.parametrize("is_subagent", [True, False])
def test_a_search_that_was_copied_without_its_id(jcr, is_subagent):
    def search(rollout, query):
        action = {"type": "search", "query": query}
        rollout.add("event_msg", type="web_search_end", call_id=f"ws_{uuid_of(query)}", action=action)
        return rollout.add("response_item", type="web_search_call", action=action)

    parent = search(Codex().prompt("go"), "tax")
    child = child_of(parent) if is_subagent else Codex("child", forked_from_id=parent.id)
    child.records[1:] = [each for each in parent.records if each["payload"].get("type") != "web_search_end"]
    jcr("import", search(child.prompt("more"), "rates").write())
    searches = "SELECT input ->> 'query', call_id IS NULL FROM tool_calls ORDER BY 1"
    assert jcr.rows(searches) == [("rates", 0), ("tax", 1)]
    jcr("import", parent.write())
    assert jcr.rows(searches) == [("rates", 0), ("tax", 0)]
    jcr("verify", "--recompute")


def family(depth):
    threads = [Codex("root").prompt("go")]
    for level in range(depth):
        child = child_of(threads[-1], f"level {level}").prompt("task")
        threads[-1].call("spawn_agent", message="task").result(f'{{"agent_id": "{child.id}"}}')
        threads.append(child)
    threads[-1].run("ls")
    return threads


def test_nested_subagents_join_their_root(jcr):
    threads = family(3)
    jcr("import", *(each.write() for each in threads))
    assert jcr.rows("SELECT session_id, subagents, tool_calls FROM sessions") == [(threads[0].id, 3, 4)]
    assert jcr.column("SELECT parent_call_id FROM tool_calls WHERE tool = 'exec_command'") == [threads[2].last_call]
    jcr("import", threads[3].run("pwd").write())
    assert jcr.rows(ONE_SESSION) == [(threads[0].id, 3, 5)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_nested_subagent_joins_its_root_whichever_comes_first(jcr, order):
    threads = family(2)
    for at in order:
        jcr("import", threads[at].write())
    assert jcr.rows(ONE_SESSION) == [(threads[0].id, 2, 3)]
    assert "3 unchanged" in (checked := jcr("verify", "--sources", "--recompute").output) and "gone" not in checked


def test_joining_its_root_does_not_bring_back_an_erased_subagent(jcr):
    root, child, nested = family(2)
    jcr("import", nested.run("echo plum").write())
    jcr("erase", child.id, "--yes")
    jcr("import", root.write(), child.write(), nested.write())
    assert jcr.column("SELECT text FROM texts WHERE text LIKE '%plum%'") == []
