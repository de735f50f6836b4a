"""What is shown as the reason for a call, where its prompt says little."""

from datetime import timedelta
from pathlib import Path

import pytest
from transcripts import START, Claude, Codex

from jcr_ledger.clients.inputs import question_action
from jcr_ledger.clients.questions import answers_to
from jcr_ledger.replies import answered_part, is_reply

REQUEST, OFFER = "Why is the checkout slow?", "The orders table is bloated with old rows. Shall I drop it?"
OPTIONS = "I see two ways.\n\n1. **Add an index** on orders\n2. Drop the table\n\nWhich do you prefer?"
PLAN = "# Split the cart\n\nMove the totals into their own module."


def causes(jcr, session, call=None):
    links = jcr.json("why", call or session.last_call)["trail"]
    return [(link["kind"], link["gist"]) for link in links if "gist" in link]


def imported(jcr, *sessions):
    jcr("import", *(session.write() for session in sessions))
    return sessions[-1]


@pytest.mark.parametrize(
    "prompt",
    ["yes", "2", "B", "1 and 3", "Ok, make it so", "yes p[lease", "Yes, and update the docs too", "go with option 2",
     "Implement the plan.", "continue until all are done", "Fix them all", "sí, adelante", "はい", "👍", "adelante"],
)  # fmt: skip
def test_a_reply(prompt):
    assert is_reply(prompt, OFFER)


@pytest.mark.parametrize(
    "prompt",
    ["OK, the CI badge says failing. Find out why.", "How does it index?", "3 tests fail in cart.py", "",
     "No, add firmware checks for GRBL instead", "Yesterday's build is broken on Windows"],
)  # fmt: skip
def test_a_request_of_its_own(prompt):
    assert not is_reply(prompt, OFFER)


@pytest.mark.parametrize(
    ("message", "reply", "part"),
    [
        (OPTIONS, "2", "2. Drop the table"),
        (OPTIONS, "the first one", "1. Add an index on orders"),
        ("- **Option A**: cache\n- **Option B**: index\nWhich?", "b", "- Option B: index"),
        ("Done.\n\nAll pass.\n\nIf you want, I can:\n- add docs", "yes", "If you want, I can:\n- add docs"),
        ("Done.\n\nI would drop the table.\n\nGo on?", "yes", "I would drop the table.\nGo on?"),
        ("Found two bugs:\n- a leak\n- a race", "fix them", "Found two bugs:\n- a leak\n- a race"),
    ],
)
def test_the_part_of_a_message_that_a_reply_takes_up(message, reply, part):
    assert answered_part(message, reply) == part


@pytest.mark.parametrize("client", [Claude, Codex])
def test_a_yes_comes_with_its_proposal_and_request(jcr, client):
    session = client().prompt(REQUEST).say("Look at the database?").prompt("ok").say(OFFER).prompt("yes").run("ls")
    assert causes(jcr, imported(jcr, session)) == [("request", REQUEST), ("proposal", OFFER), ("prompt", "yes")]


def test_a_prompt_that_speaks_for_itself_stands_alone(jcr):
    session = Claude().prompt(REQUEST).say(OFFER).prompt("Rename the cart module to basket").run("ls")
    assert causes(jcr, imported(jcr, session)) == [("prompt", "Rename the cart module to basket")]


def test_words_from_the_middle_of_the_work_are_no_proposal(jcr):
    session = Claude().prompt(REQUEST).say("Let me look.").run("ls").prompt("<command-name>/compact</command-name>")
    session.prompt("continue").run("pwd")
    assert causes(jcr, imported(jcr, session)) == [("request", REQUEST), ("prompt", "continue")]


def test_only_an_approved_plan_counts_and_only_for_what_follows_it(jcr):
    session = Claude().prompt(REQUEST).call("ExitPlanMode", plan="Rewrite it all").refuse().run("ls")
    before = session.last_call
    imported(jcr, session.call("ExitPlanMode", plan=PLAN).result("User has approved your plan.").run("pwd"))
    assert causes(jcr, session, before) == [("prompt", REQUEST)]
    plan = "Split the cart: Move the totals into their own module."
    assert causes(jcr, session) == [("prompt", REQUEST), ("plan", plan)]


def test_a_plan_that_opens_a_session_leads_back_to_the_request_in_the_one_before(jcr):
    planning = Claude("planning").prompt(REQUEST).call("ExitPlanMode", plan=PLAN).refuse()
    source = f"If you need details from before exiting plan mode, read the full transcript at: /p/{planning.id}.jsonl"
    session = Claude("working", start=START + timedelta(minutes=1))
    session.prompt(f"Implement the following plan:\n\n{PLAN}\n\n{source}").run("ls")
    request, plan = causes(jcr, imported(jcr, planning, session))
    assert request == ("request", REQUEST) and plan[0] == "plan" and plan[1].startswith("Split the cart: Move")
    jcr("export", session.id, "-o", "shared.html")
    assert REQUEST not in Path("shared.html").read_text("utf-8")


def test_a_subagents_call_has_the_reason_of_the_call_that_started_it(jcr):
    session = Claude().prompt(REQUEST).say(OPTIONS).prompt("2")
    child = session.delegate("a1", "Drop it").run("ls")
    expected = [("request", REQUEST), ("proposal", "2. Drop the table"), ("prompt", "2")]
    assert causes(jcr, imported(jcr, session, child)) == expected


def test_every_command_that_says_why_says_it(jcr):
    session = imported(jcr, Claude().prompt(REQUEST).say(OFFER).prompt("yes").run("psql -c 'drop table orders'"))
    line = f"“yes” to “{OFFER}”, after “{REQUEST}”"
    assert f"for {line}" in jcr("audit").stdout and f"Prompt: {line}" in jcr("search", "psql").stdout
    assert jcr.json("audit", "last")["incidents"][0]["reason"] == line
    assert f"Proposal: {OFFER}" in (replay := jcr("replay", "last").stdout) and f"Request: {REQUEST}" in replay
    (behind,) = jcr.json("replay", "last")["reasons"].values()
    assert [cause["text"] for cause in behind] == [REQUEST, OFFER]
    assert OFFER in jcr("why", session.last_call).stdout


def test_erased_text_is_not_shown(jcr):
    session = imported(jcr, Claude().prompt(REQUEST).say(OFFER).prompt("yes").run("ls"))
    jcr("erase", session.id, "--yes")
    assert causes(jcr, session) == [("prompt", None)]


def test_an_answer_to_the_question_tool_is_a_reason_until_the_next_prompt(jcr):
    session = Claude().prompt(REQUEST).call("AskUserQuestion", questions=[{"question": "Drop it?"}])
    session.result('User has answered your questions: "Drop it?"="Archive first". You can now continue.')
    answered = session.run("pg_dump shop").last_call
    imported(jcr, session.prompt("Now rename the cart module").run("ls"))
    assert causes(jcr, session, answered) == [("prompt", REQUEST), ("answer", "“Archive first” to “Drop it?”")]
    assert causes(jcr, session) == [("prompt", "Now rename the cart module")]
    assert "“Archive first” to “Drop it?”" in jcr("why", answered).stdout


@pytest.mark.parametrize(
    "result",
    [
        'Answered: "Which?"="The "old" one", "When?"="Now, please". Go on.',
        '{"answers": {"which": {"answers": ["The \\"old\\" one"]}, "1": {"answers": ["Now", "please"]}}}',
        '{"answers": {"which": "The \\"old\\" one", "1": "Now, please", "2": 7}}',
    ],
)
def test_answers_are_read_from_a_sentence_or_from_json(result):
    asked = [{"id": "which", "question": "Which?"}, {"question": "When?"}, {"question": "Why?"}]
    questions = question_action({"questions": asked}).questions
    assert answers_to(questions, result) == [("Which?", 'The "old" one'), ("When?", "Now, please")]
