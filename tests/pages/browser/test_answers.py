"""How sure and how grave each answer is, as the pages show it."""

import re

import pytest
from playwright.sync_api import expect
from transcripts import Claude

from jcr_ledger.clients.claude_code.reader import ClaudeReader

REQUEST, OFFER = "Why is the checkout slow?", "The orders table is bloated with old rows. Shall I drop it?"
DROP, TIDY = "psql -c 'drop table orders'", "rm -rf dist"


@pytest.fixture(scope="module")
def session():
    session = Claude("answers").prompt(REQUEST, permissionMode="bypassPermissions").say(OFFER)
    session.prompt("yes", permissionMode="bypassPermissions").call("Bash", command=DROP).result().run(TIDY)
    session.run("cat notes", "DB_PASSWORD=q7LmW3Xz9Rt4Vb8Nc2Kd\nAWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE")
    session.delegate("a1", "Sweep")
    return session.say("Second thoughts.")


@pytest.fixture(scope="module")
def url(new_jcr, session, serving, tmp_path_factory):
    """The client has taken the session's last step back."""
    jcr, folder = new_jcr(), tmp_path_factory.mktemp("transcripts")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(ClaudeReader, "is_rewind", lambda record: record.get("subtype") == "rewind")
        jcr("import", session.write(folder))
        del session.records[-1]
        jcr("import", session.add("system", subtype="rewind").write(folder))
    with serving(jcr, "serve", "--no-import") as url:
        yield url


@pytest.fixture
def tab_of(visit, session):
    return lambda name="": visit(f"/session/{session.id}{name}")


def row(page, text):
    return page.locator(".step", has=page.locator("summary", has_text=text))


def test_a_yes_leads_to_its_proposal_and_the_inspector_shows_the_request_too(page, selected, tab_of):
    tab_of()
    page.locator(".cause", has_text="Proposal").click()
    expect(selected.locator(".prose")).to_have_text(OFFER)
    row(page, DROP).locator("summary").click()
    page.keyboard.press("i")
    expect(page.locator("#inspector .trail li")).to_contain_text([REQUEST, OFFER, "yes", DROP])
    tab_of("/audit")
    expect(page.locator("#risky_actions .reason")).to_contain_text(f"for “yes” to “{OFFER}”")


def test_only_a_severe_action_is_a_problem(page, visit, tab_of):
    tab_of()
    page.get_by_role("button", name="Problems").click()
    expect(row(page, DROP)).to_be_visible()
    expect(row(page, TIDY)).to_be_hidden()
    for kind, card, command in (("risky", "#risky_actions", "drop table"), ("routine", "#routine", TIDY)):
        tab_of("/audit")
        expect(page.locator(f"{card} .concern")).to_contain_text([command])
        visit(f"/attention?kind={kind}")
        expect(page.locator(".concern", has_text=command)).to_be_visible()
        expect(page.locator(".concern")).to_have_count(1)


def test_a_doubtful_secret_is_kept_apart_from_one_to_rotate(page, selected, visit, tab_of):
    tab_of("/audit")
    expect(page.locator("#secrets .concern .tag")).to_have_text(["DB_PASSWORD"])
    expect(page.locator("#doubtful .concern")).to_contain_text(["a sample value"])
    visit("/attention?kind=secrets")
    expect(page.locator(".concern .tag")).to_have_text(["DB_PASSWORD"])
    page.get_by_role("link", name="Doubtful secrets").click()
    page.locator(".concern", has_text="a sample value").click()
    expect(selected).to_contain_text("cat notes")


def test_an_inferred_decider_is_marked_and_a_recorded_one_is_not(page, tab_of):
    tab_of()
    expect(row(page, DROP).locator(".decider")).to_have_text("by mode inferred")
    expect(row(page, TIDY).locator(".decider")).to_have_text("by human")


def test_a_missing_subagent_says_so(page, tab_of):
    for name, place in (("", ".subagent"), ("/lineage", "#lineage"), ("/audit", "#unknown")):
        tab_of(name)
        expect(page.locator(place)).to_contain_text(re.compile("transcript (not imported|was not found)", re.I))


def test_a_step_that_the_client_took_back_is_no_alarm(page, tab_of):
    tab_of()
    step = page.locator(".step", has_text="Second thoughts.")
    expect(step.locator(".tag")).to_have_text("taken back by the client")
    step.get_by_text("Inspect").click()
    expect(page.locator("#inspector .callout")).to_contain_text(["The client took this step back"])
    page.get_by_role("button", name="Problems").click()
    expect(step).to_be_hidden()
