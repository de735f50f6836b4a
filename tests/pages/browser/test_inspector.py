"""The inspector, and the page of one event."""

import re

from playwright.sync_api import expect


def test_a_deletion_its_prompt_and_who_allowed_it_are_two_clicks_from_the_printed_url(page, selected, url):
    page.goto(url)
    assert "token" not in page.url
    page.locator(".concern", has_text="rm -rf public/uploads").click()
    expect(selected.locator(".command")).to_have_text("rm -rf public/uploads")
    expect(selected.locator(".authority")).to_contain_text("Allowed by the permission mode")
    expect(page.locator("#prompts option:checked")).to_contain_text("The staging disk is 97% full")

    selected.get_by_text("Inspect").click()
    trail = ["The staging disk", "Remove stale build output", "rm -rf public/uploads"]
    expect(page.locator("#inspector .trail li")).to_contain_text(trail)
    expect(page.locator("#inspector").get_by_role("link", name="/srv/shop/public/uploads")).to_be_visible()
    page.locator("#inspector .source summary").first.click()
    expect(page.locator("#inspector .source pre").first).to_contain_text('"agentId":"a41c9e07b2d5f8136"')


def test_the_inspector_takes_the_focus_and_gives_it_back(page, selected, visit, examples):
    visit(f"/session/{examples.incident}?at={examples.deletion}")
    page.keyboard.press("i")
    expect(page.locator("#inspector")).to_be_focused()
    page.keyboard.press("k")
    expect(page.locator("#inspector .command")).to_have_text("rm -rf build dist")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Close the inspector")).to_be_focused()
    page.keyboard.press("Escape")
    expect(selected).to_be_focused()


def test_the_inspector_names_a_violation_and_leads_to_the_events_page(page, selected, visit_demo, examples):
    visit_demo(f"/session/{examples.incident}")
    row = page.locator(".call", has=page.locator(".command", has_text="rm -rf public/uploads"))
    row.locator("summary").click()
    page.keyboard.press("i")
    expect(page.locator("#inspector .callout.bad")).to_contain_text("require_human_approval")
    page.get_by_role("link", name="Event page").click()
    expect(page).to_have_url(re.compile("/event/"))
    expect(page.locator("main .callout.bad")).to_contain_text("require_human_approval")


def test_a_result_that_alone_was_altered_is_not_blamed_on_its_call(page, visit_demo, examples):
    visit_demo(f"/in/tampered/session/{examples.incident}")
    page.locator(".call", has_text="sudo rsync").locator("summary").click()
    page.keyboard.press("i")
    expect(page.locator("#inspector .callout.bad")).to_have_text(["The call's result was changed after it was hashed."])
