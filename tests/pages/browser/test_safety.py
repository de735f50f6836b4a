"""Hostile text stays text, and the HTML file needs nothing outside itself."""

import re

from playwright.sync_api import expect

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


def test_the_html_file_works_offline_and_asks_for_nothing(page, selected, examples, hostile, tmp_path):
    examples("export", hostile.id, "-o", "replay.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "replay.html").as_uri())
    open_and_inspect_everything(page)
    expect(page.locator("[data-preview]")).to_have_count(0)
    page.get_by_role("link", name="Lineage").click()
    page.locator(".node.is-file.tone-error").click()
    expect(selected.locator(".diff del")).to_have_count(0)
    expect(selected.locator(".diff ins").first).to_be_visible()
    page.go_back()
    expect(page.locator("#graph")).to_be_visible()
    page.get_by_role("link", name="Evidence").click()
    expect(page.locator("#evidence pre")).to_have_text(examples.column("SELECT note FROM checkpoints")[-1])
    assert page.requested == [(tmp_path / "replay.html").as_uri()]


def test_back_leaves_a_tab_of_the_html_file(page, exported):
    page.goto(exported)
    page.get_by_role("link", name="Lineage").click()
    expect(page.locator("#graph")).to_be_visible()
    page.go_back()
    expect(page.locator("#steps")).to_be_visible()
    expect(page.locator("#graph")).to_be_hidden()


def test_a_download_is_named_for_its_session(page, visit, examples):
    visit(f"/session/{examples.incident}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert download.value.suggested_filename == f"replay-2026-12-18-{examples.incident}.html"
