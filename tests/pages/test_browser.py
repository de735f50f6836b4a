"""The paths that people take, in a real browser against a real server."""

import re

import pytest
from playwright.sync_api import expect
from transcripts import Claude

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def url(tab, crowded, serving):
    with serving(crowded, "serve", "--no-import") as url:
        yield url


@pytest.fixture
def visit(page, url):
    origin, _, secret = url.partition("/?")
    page.request.get(f"{origin}/-/versions.json?{secret}")
    return lambda path: page.goto(f"{origin}/-/ledger{path}")


def selected(page):
    return page.locator(".step.selected")


def test_a_deletion_its_prompt_and_who_allowed_it_are_two_clicks_from_the_printed_url(page, url):
    page.goto(url)
    assert "token" not in page.url
    page.locator(".concern", has_text="rm -rf public/uploads").click()
    expect(selected(page).locator(".command")).to_have_text("rm -rf public/uploads")
    expect(selected(page).locator(".authority")).to_contain_text("Allowed by the permission mode")
    expect(page.locator("#prompts option:checked")).to_contain_text("The staging disk is 97% full")

    selected(page).get_by_text("Inspect").click()
    trail = ["The staging disk", "Remove stale build output", "rm -rf public/uploads"]
    expect(page.locator("#inspector .trail li")).to_contain_text(trail)
    page.locator("#inspector .source summary").first.click()
    expect(page.locator("#inspector .source pre").first).to_contain_text('"agentId":"a41c9e07b2d5f8136"')


def test_a_timeline_opens_on_its_first_prompt_with_times_in_the_readers_zone(page, visit, examples):
    visit(f"/session/{examples.incident}")
    expect(page.locator(".step").first).to_contain_text("Permission mode")
    expect(page.locator("#prompts option:checked")).to_contain_text("Prompt 1 of 3")
    expect(page.locator(".clock time").first).to_have_text("01:20:02")
    expect(page.locator("#facts time")).to_contain_text("GMT+9")


def test_keys_step_through_a_session(page, visit, examples):
    visit(f"/session/{examples.incident}")
    for key, text in [
        ("J", "The staging disk"), ("j", "du -sh"), ("j", "Remove stale"), ("k", "du -sh"),
        ("J", "customer uploads"), ("n", "sudo rsync"),
    ]:  # fmt: skip
        page.keyboard.press(key)
        expect(selected(page)).to_contain_text(text)
    page.keyboard.press("o")
    expect(selected(page).locator(".authority")).to_be_visible()
    page.keyboard.press("i")
    expect(page.locator("#inspector")).to_contain_text("Refused by a person")
    page.keyboard.press("Escape")
    expect(page.locator("#inspector")).to_be_hidden()
    page.reload()
    expect(selected(page)).to_contain_text("sudo rsync")
    page.keyboard.press("]")
    expect(page.locator("h1").first).to_contain_text("Show prices")


def test_play_advances_until_it_is_paused(page, visit, examples):
    visit(f"/session/{examples.incident}")
    page.get_by_role("button", name="Play").click()
    page.select_option("#pace", "5")
    expect(page.locator(".step:nth-child(n + 4).selected")).to_have_count(1)
    page.get_by_role("button", name="Pause").click()
    stopped_at = selected(page).get_attribute("id")
    page.wait_for_timeout(600)
    assert selected(page).get_attribute("id") == stopped_at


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


def test_the_graph_of_two_thousand_calls_is_legible_and_leads_to_the_refusal(page, visit, long_session):
    visit(f"/session/{long_session.id}/lineage")
    # Measured in the page, because Playwright's own test of what is visible is slow over thousands of nodes.
    heights = page.evaluate("[...document.querySelectorAll('.box')].map(box => box.getBoundingClientRect().height)")
    drawn = [height for height in heights if height]
    assert 5 < len(drawn) < 60 and min(drawn) >= 30
    page.click("[data-action=open-problems]")
    page.keyboard.press("0")
    page.click(".node.is-file.tone-denied")
    expect(selected(page)).to_contain_text("rm -rf /srv/needle")
    expect(selected(page)).to_be_in_viewport()


def test_the_graph_pans_zooms_and_folds(page, visit, examples):
    visit(f"/session/{examples.incident}/lineage")
    human = page.locator(".is-human .box")
    page.get_by_role("button", name="Fit").click()
    before, nodes = human.bounding_box(), page.locator(".node:visible").count()
    page.mouse.move(before["x"] + 10, before["y"] + 10)
    page.mouse.down()
    page.mouse.move(before["x"] + 70, before["y"] + 40, steps=3)
    page.mouse.up()
    assert page.url.endswith("/lineage")
    assert human.bounding_box()["x"] == pytest.approx(before["x"] + 60, abs=2)
    page.locator(".is-prompt .fold").first.press("Enter")
    assert page.locator(".node:visible").count() < nodes
    page.keyboard.press("+")
    assert human.bounding_box()["width"] > before["width"] * 1.2


def test_a_search_hit_opens_at_its_step(page, visit):
    visit("")
    page.keyboard.press("Control+k")
    page.keyboard.type("filenotfounderror\n")
    expect(page.locator(".hit blockquote")).to_contain_text("The staging disk")
    page.locator(".hit mark").click()
    expect(selected(page).locator(".output")).to_contain_text("FileNotFoundError")


def test_a_search_goes_on_as_it_is_scrolled(page, visit):
    visit("/search?q=step-19")
    while page.locator(".last").count() == 0:
        page.keyboard.press("End")
        page.wait_for_timeout(100)
    numbers = [number for number in range(2000) if number % 4 and number != 1990 and str(number).startswith("19")]
    found = [int(re.search(r"\d+", text)[0]) for text in page.locator(".snippet").all_inner_texts()]
    assert found == numbers[::-1]


MARKUP = "body :is(img, script, style, meta, b), [onload], [onerror], a[href^='javascript' i]"


def assert_inert(page):
    assert page.evaluate("window.attacked") is None and page.locator(MARKUP).count() == 0
    assert not re.search("\u202e|\x1b| 1337 ", page.locator("body").text_content())


def open_and_inspect_everything(page):
    page.locator(".step summary").evaluate_all("summaries => summaries.forEach(summary => summary.click())")
    for link in page.locator("[data-inspect]").all():
        link.dispatch_event("click")
        expect(page.locator("#inspector .inspection")).to_contain_text(link.get_attribute("data-inspect"))
        assert page.locator(MARKUP).count() == 0
    assert_inert(page)


def test_hostile_text_stays_text_on_every_page(page, visit, hostile, url):
    visit(f"/session/{hostile.id}")
    expect(page.locator(".is-prompt")).to_contain_text("<script>window.attacked = 1</script>")
    open_and_inspect_everything(page)
    for path in ("", "/search?q=<img", f"/session/{hostile.id}/lineage", f"/session/{hostile.id}/audit"):
        visit(path)
        assert "<img src=x" in page.locator("main").text_content()
        assert_inert(page)
    assert all(each.startswith(url.partition("?")[0]) for each in page.requested)


def test_the_html_file_works_offline_and_asks_for_nothing(page, examples, hostile, tmp_path):
    examples("export", hostile.id, "-o", "replay.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "replay.html").as_uri())
    open_and_inspect_everything(page)
    expect(page.locator("[data-preview]")).to_have_count(0)
    page.get_by_role("link", name="Lineage").click()
    page.locator(".node.is-file.tone-error").click()
    expect(selected(page).locator(".diff del")).to_have_count(0)
    expect(selected(page).locator(".diff ins").first).to_be_visible()
    page.go_back()
    expect(page.locator("#graph")).to_be_visible()
    page.get_by_role("link", name="Evidence").click()
    expect(page.locator("#evidence pre")).to_have_text(examples.column("SELECT note FROM checkpoints")[-1])
    assert page.requested == [(tmp_path / "replay.html").as_uri()]


def test_no_page_is_wider_than_a_phone(page, visit, examples):
    page.set_viewport_size({"width": 360, "height": 740})
    session = f"/session/{examples.incident}"
    for path in ("", session, f"{session}/lineage", f"/event/{examples.deletion}", "/search?q=rm", "/verify"):
        visit(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_the_theme_follows_the_system_until_it_is_chosen(page, visit):
    page.emulate_media(color_scheme="dark")
    visit("")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.evaluate("localStorage.clear()")


def test_the_badge_is_not_green_while_the_server_is_out_of_reach(page, visit):
    visit("/verify")
    expect(page.locator("#badge.good")).to_be_visible()
    page.context.set_offline(True)
    expect(page.locator("#badge:not(.good)")).to_have_text("Not connected")
    page.context.set_offline(False)
    expect(page.locator("#badge.good")).to_be_visible()
    page.errors[:] = [error for error in page.errors if "ERR_INTERNET_DISCONNECTED" not in error]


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
