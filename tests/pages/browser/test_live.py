"""Pages that stay open while their session grows, or while their server goes away."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from transcripts import Claude


def test_an_open_timeline_follows_its_session_and_its_badge_notices_tampering(page, jcr, home, serving):
    session, folder = Claude().prompt("Tidy up").call("Bash", command="make clean"), home / ".claude/projects/shop"
    session.write(folder)
    with serving(jcr, "serve") as url:
        page.goto(url)
        page.get_by_role("link", name="Tidy up").click()
        page.locator(".call summary").click()
        expect(page.locator(".call .outcome")).to_have_text("no result")

        session.result("swept").say("All tidy.").write(folder)
        expect(page.locator(".is-message")).to_contain_text("All tidy.")
        expect(page.locator(".call .outcome")).to_have_text("ok")
        expect(page.locator(".call .output")).to_be_visible()
        expect(page.locator(".step")).to_have_count(3)

        page.request.get(f"{url.partition('/?')[0]}/-/ledger/verify")
        expect(page.locator("#badge.good")).to_be_visible()
        with jcr.tampering() as db:
            db.execute("UPDATE texts SET text = 'All is well.' WHERE text = 'All tidy.'")
        expect(page.locator("#badge.good")).to_have_count(0)
        page.goto("about:blank")


@pytest.fixture
def growing(page, jcr, home, serving):
    """A session whose call has no result yet, open in the page. `grow` writes what was added to it."""
    session, folder = Claude().prompt("Tidy up").call("Bash", command="make clean"), home / ".claude/projects/shop"
    session.grow = lambda: session.write(folder)
    session.grow()
    with serving(jcr, "serve") as url:
        page.goto(url)
        page.get_by_role("link", name="Tidy up").click()
        page.wait_for_url("**/session/*")
        yield session
        page.goto("about:blank")


def test_the_inspector_and_the_focus_follow_a_row_that_is_renewed(page, selected, growing):
    page.locator(".call summary").click()
    page.keyboard.press("i")
    expect(page.locator("#inspector header")).to_contain_text("no result")
    selected.locator("summary").focus()
    growing.result("swept").grow()
    expect(page.locator("#inspector")).to_contain_text("swept")
    expect(selected.locator("summary")).to_be_focused()


def test_the_audit_and_the_graph_follow_too(page, growing):
    page.get_by_role("link", name="Audit").click()
    growing.result().run("sudo rm -rf /srv/old").grow()
    expect(page.locator("#audit")).to_contain_text("rm -rf /srv/old")
    page.get_by_role("link", name="Lineage").click()
    growing.run("touch new.py").grow()
    expect(page.locator(".node.is-file", has_text="new.py")).to_be_visible()


def test_a_page_says_what_to_do_when_its_server_stops_or_restarts(page, examples, serving):
    page.requests_may_fail = True
    with serving(examples, "serve", "--no-import") as url:
        page.goto(url)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    with serving(examples, "serve", "--no-import", port=urlsplit(url).port) as new_url:
        expect(page.get_by_role("alert")).to_contain_text("The server was restarted")
        page.request.get(new_url)
        expect(page.get_by_role("alert")).to_have_count(0)
        page.goto("about:blank")
