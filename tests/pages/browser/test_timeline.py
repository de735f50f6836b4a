"""Reading a timeline: moving, folding, filtering, and coming back."""

import re

import pytest
from playwright.sync_api import expect


def test_a_timeline_opens_on_its_first_prompt_with_times_in_the_readers_zone(page, visit, examples):
    visit(f"/session/{examples.incident}")
    expect(page.locator(".step").first).to_contain_text("Permission mode")
    expect(page.locator("#prompts option:checked")).to_contain_text("Prompt 1 of 3")
    expect(page.locator(".clock time").first).to_have_text("01:20:02")
    expect(page.locator("#facts time")).to_contain_text("GMT+9")


def test_keys_step_through_a_session(page, selected, visit, examples):
    visit(f"/session/{examples.incident}")
    for key, text in [
        ("J", "The staging disk"), ("j", "du -sh"), ("j", "Remove stale"), ("k", "du -sh"),
        ("J", "customer uploads"), ("n", "sudo rsync"),
    ]:  # fmt: skip
        page.keyboard.press(key)
        expect(selected).to_contain_text(text)
    page.keyboard.press("o")
    expect(selected.locator(".authority")).to_be_visible()
    page.keyboard.press("i")
    expect(page.locator("#inspector")).to_contain_text("Refused by a person")
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    page.reload()
    expect(selected).to_contain_text("sudo rsync")
    page.keyboard.press("]")
    expect(page.locator("h1").first).to_contain_text("Show prices")


def test_play_advances_until_it_is_paused(page, selected, visit, examples):
    visit(f"/session/{examples.incident}")
    page.get_by_role("button", name="Play").click()
    page.select_option("#pace", "5")
    expect(page.locator(".step:nth-child(n + 4).selected")).to_have_count(1)
    page.get_by_role("button", name="Pause").click()
    stopped_at = selected.get_attribute("id")
    page.wait_for_timeout(600)
    assert selected.get_attribute("id") == stopped_at


def test_folding_a_subagent_hides_its_own_subagents_and_nothing_else(page, visit, examples):
    visit(f"/session/{examples.incident}")
    page.locator(".subagent").first.click()
    expect(page.locator(".call:visible .name")).to_have_text(["Bash", "Agent", "Bash", "Bash", "Bash", "Edit", "Bash"])


def test_a_filter_covers_pages_that_were_not_loaded_and_says_what_it_hides(page, visit, long_session):
    visit(f"/session/{long_session.id}")
    assert page.locator(".step").count() <= 500
    page.click("[data-show=problems]")
    expect(page.locator("#tally")).to_have_text("1 of 2,050 steps")
    expect(page.locator(".step:not(.filtered)")).to_contain_text(["Task 50", "rm -rf /srv/needle"])
    expect(page.locator(".step").first).to_be_hidden()
    page.fill("#filter", "no such text")
    expect(page.locator("#no-steps")).to_be_visible()


def test_scrolling_loads_more_of_a_long_session(page, visit, long_session):
    visit(f"/session/{long_session.id}?page=4")
    page.locator("#later").scroll_into_view_if_needed()
    expect(page.locator(".gist", has_text="make step-1101")).to_have_count(1)
    ids = page.locator(".step").evaluate_all("rows => rows.map(row => Number(row.id.split('-').at(-1)))")
    assert ids == sorted(set(ids))


def test_clearing_a_filter_leaves_the_selected_step_in_sight(page, selected, visit, wordy):
    visit(f"/session/{wordy.id}?q=bottom-30")
    expect(page.locator("#tally")).to_have_text("1 of 300 steps")
    page.locator(".is-call:visible summary").click()
    page.keyboard.press("/")
    page.keyboard.press("Escape")
    expect(page.locator(".is-call:visible")).to_have_count(37)
    expect(selected).to_contain_text("bottom-30")
    expect(selected.locator("summary")).to_be_in_viewport(ratio=1)
    for kind in ("problems", "talk", "all"):
        page.click(f"[data-show={kind}]")
    expect(selected.locator("summary")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("show", "tally"), [("problems", "steps"), ("talk", "and the one linked to")])
def test_an_address_with_a_step_and_a_filter_keeps_both(page, selected, visit, examples, show, tally):
    visit(f"/session/{examples.incident}?show={show}&at={examples.deletion}")
    expect(selected).to_be_in_viewport()
    expect(page.locator("[data-show][aria-pressed=true]")).to_have_attribute("data-show", show)
    expect(page.locator("#tally")).to_have_text(re.compile(rf"\d+ of .*{tally}$"))
    assert f"show={show}" in page.url


def test_the_text_filter_ignores_the_pages_own_words_and_escape_turns_it_off(page, visit, examples):
    visit(f"/session/{examples.incident}")
    page.keyboard.press("/")
    expect(page.locator("#filter")).to_be_focused()
    for words in ("inspect", "allowed by", "recorded"):
        page.fill("#filter", words)
        expect(page.locator("#tally")).to_have_text(re.compile("^0 of"))
    page.keyboard.press("Escape")
    expect(page.locator("#filter")).to_have_value("")
    expect(page.locator(".step.filtered")).to_have_count(0)
    assert "q=" not in page.url


def test_enter_in_the_filter_goes_to_the_first_match_and_frees_the_keys(page, selected, visit, wordy):
    visit(f"/session/{wordy.id}")
    page.keyboard.press("/")
    page.keyboard.type("Remark 25")
    page.keyboard.press("Enter")
    expect(selected).to_contain_text("Remark 25.")
    page.keyboard.press("j")
    expect(selected).to_contain_text("Remark 250.")


def test_under_a_filter_subagents_keep_their_headings_and_fold(page, visit, examples):
    visit(f"/session/{examples.incident}?q=rm+-rf+public")
    expect(page.locator(".subagent:visible")).to_contain_text(["Remove stale build output"])
    deletion = page.locator(f"#e-{examples.deletion}")
    expect(deletion).to_be_visible()
    page.locator(".subagent:visible").click()
    expect(deletion).to_be_hidden()


def test_prompts_are_numbered_as_the_heading_counts_them(page, visit, wordy):
    visit(f"/session/{wordy.id}")
    expect(page.locator("#facts")).to_contain_text("2 prompts")
    expect(page.locator("#prompts option:enabled")).to_contain_text(["Prompt 1 of 2", "Command", "Prompt 2 of 2"])


def test_the_list_of_prompts_can_be_gone_through_by_keyboard(page, selected, visit, long_session):
    visit(f"/session/{long_session.id}")
    page.focus("#prompts")
    for number in (2, 3):
        page.keyboard.press("ArrowDown")
        expect(selected).to_contain_text(f"Task {number}")
    expect(page.locator("#prompts")).to_be_focused()


def test_back_returns_to_the_same_row_of_a_later_page(page, visit, wordy):
    visit(f"/session/{wordy.id}")
    page.locator("#later").scroll_into_view_if_needed()
    remark = page.locator(".step", has_text="Remark 240.")
    remark.scroll_into_view_if_needed()
    top = remark.bounding_box()["y"]
    page.get_by_role("link", name="Files").dispatch_event("click")
    page.wait_for_url("**/file")
    page.go_back()
    expect(remark).to_be_in_viewport()
    assert remark.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_a_call_says_nothing_of_a_decider_that_nothing_shows_until_it_is_opened(page, visit, long_session):
    visit(f"/session/{long_session.id}")
    row = page.locator(".call", has_text="file-0.py").first
    expect(row.locator(".verdict")).to_have_text("ok")
    expect(row.locator(".authority")).to_contain_text("approval not recorded")
