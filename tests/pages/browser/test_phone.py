"""The pages at the width of a phone."""

from playwright.sync_api import expect

# Text that its box cuts off other than after a whole line.
SLICED = """(selector) => [...document.querySelectorAll(selector)].filter((box) => {
  const { bottom } = box.getBoundingClientRect();
  const range = new Range();
  range.selectNodeContents(box);
  const lines = [...range.getClientRects()].filter((line) => line.height < 30);
  const isSliced = (line) => line.top < bottom - 2 && line.bottom > bottom + 2;
  return box.scrollWidth > box.clientWidth + 1 || lines.some(isSliced);
}).map((box) => box.textContent)"""


def width(page):
    return page.evaluate("document.documentElement.scrollWidth")


def test_no_page_is_wider_than_a_phone(phone, visit, examples, wordy):
    session = f"/session/{wordy.id}"
    lists = ("", "/attention", "/search?q=rm", "/verify", "/file", "/file?path=bottom-3")
    for path in (*lists, session, f"{session}/lineage", f"{session}/audit", f"/event/{examples.deletion}"):
        visit(path)
        assert width(phone) <= 360, path


def test_nor_is_the_html_file(phone, exported):
    for view in ("timeline", "lineage", "evidence"):
        phone.goto(f"{exported}#{view}")
        assert width(phone) <= 360, view


def test_every_column_of_the_verification_is_on_the_screen(phone, visit_demo):
    visit_demo("/in/tampered/verify")
    edges = phone.locator("#layers td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
    assert len(edges) > 25 and max(edges) <= 360


def test_no_text_is_sliced_in_the_middle_of_a_line(phone, visit, visit_demo, wordy):
    for open_page, path in ((visit, f"/session/{wordy.id}"), (visit, "/attention"), (visit_demo, "")):
        open_page(path)
        assert phone.evaluate(SLICED, ".prose, .call .gist, .concern > :nth-child(odd), .concern .mono") == [], path


def test_a_finger_can_hit_a_fold_button(phone, visit, wordy):
    visit(f"/session/{wordy.id}/lineage")
    fold = phone.locator(".is-human .fold")
    assert fold.bounding_box()["width"] >= 40 and fold.locator(".knob").bounding_box()["width"] >= 24


def test_back_closes_the_inspector_and_stays_in_the_session(phone, selected, visit, examples):
    visit("")
    visit(f"/session/{examples.incident}?at={examples.deletion}")
    for close in (phone.go_back, phone.get_by_role("button", name="Close the inspector").click):
        selected.get_by_text("Inspect").click()
        expect(phone.locator("#inspector")).to_be_visible()
        close()
        expect(phone.locator("#inspector")).to_be_hidden()
        expect(selected).to_be_in_viewport()
        phone.wait_for_function("() => !history.state?.inspecting")
    phone.go_back()
    expect(phone.locator("#sessions")).to_be_visible()
