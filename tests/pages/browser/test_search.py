"""Search, and finding a file."""

import re

import pytest
from playwright.sync_api import expect


def test_a_search_hit_opens_at_its_step(page, selected, visit):
    visit("")
    page.keyboard.press("Control+k")
    page.keyboard.type("filenotfounderror\n")
    expect(page.locator(".hit blockquote")).to_contain_text("The staging disk")
    page.locator(".hit mark").click()
    expect(selected.locator(".output")).to_contain_text("FileNotFoundError")


def test_a_search_goes_on_as_it_is_scrolled(page, visit):
    visit("/search?q=step-19")
    while page.locator(".last").count() == 0:
        page.keyboard.press("End")
        page.wait_for_timeout(100)
    numbers = [number for number in range(2000) if number % 4 and number != 1990 and str(number).startswith("19")]
    found = [int(re.search(r"\d+", text)[0]) for text in page.locator(".snippet").all_inner_texts()]
    assert found == numbers[::-1]


def test_a_search_says_that_a_request_failed_and_goes_on(page, visit):
    visit("/search?q=step-19")
    page.requests_may_fail = True
    page.route("**/search?*session=*", lambda route: route.abort())
    page.locator(".more").scroll_into_view_if_needed()
    expect(page.get_by_text("The search stopped")).to_be_visible()
    found = page.locator(".hit").count()
    page.unroute("**/search?*session=*")
    page.get_by_text("The search stopped").dispatch_event("click")
    expect(page.locator(".hit").nth(found)).to_be_attached()


def test_back_returns_to_the_hit_that_was_opened(page, visit):
    visit("/search?q=step-19")
    hit = page.locator(".hit").nth(60)
    while not hit.count():
        page.keyboard.press("End")
        page.wait_for_timeout(100)
    hit.click()
    expect(page.locator(".step.selected")).to_be_visible()
    page.go_back()
    expect(hit.locator("a")).to_be_focused()
    expect(hit).to_be_in_viewport()


@pytest.mark.parametrize("path", ["/home/dev/shop/src/only.py", "~/shop/src/only.py", "src/only.py", "only.py"])
def test_a_file_is_found_by_any_spelling(page, visit, path):
    visit("/file")
    # The browser gives the focus only once it draws the page.
    expect(page.locator("[autofocus]")).to_be_focused()
    page.keyboard.type(f"{path}\n")
    expect(page.locator(".crumb")).to_have_text("/home/[user]/shop/src/only.py")
    expect(page.locator(".concern")).to_contain_text(["touch a.py"])


def test_a_name_that_several_files_have_gives_a_choice(page, visit):
    visit("/file?path=a.py")
    expect(page.locator("#files .path")).to_have_text(["/home/[user]/blog/a.py", "/home/[user]/shop/a.py"])
    page.locator("#files .concern").first.click()
    expect(page.locator(".crumb")).to_have_text("/home/[user]/blog/a.py")


def test_the_files_changed_lately_and_a_search_lead_to_a_files_history(page, visit):
    for start in ("/file", "/search?q=tax.py"):
        visit(start)
        page.locator("#files .concern", has_text="/srv/shop/shop/tax.py").click()
        expect(page.locator("h1")).to_have_text("tax.py")
