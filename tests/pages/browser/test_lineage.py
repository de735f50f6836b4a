"""The graph: its layout in every state of folding, delegation, and moving about in it."""

import pytest
from playwright.sync_api import expect


def test_the_graph_of_two_thousand_calls_is_legible_and_leads_to_the_refusal(page, selected, visit, long_session):
    visit(f"/session/{long_session.id}/lineage")
    # Measured in the page, because Playwright's own test of what is visible is slow over thousands of nodes.
    heights = page.evaluate("[...document.querySelectorAll('.box')].map(box => box.getBoundingClientRect().height)")
    drawn = [height for height in heights if height]
    assert 5 < len(drawn) < 60 and min(drawn) >= 30
    page.click("[data-action=open-problems]")
    page.keyboard.press("0")
    page.click(".node.is-file.tone-denied")
    expect(selected).to_contain_text("rm -rf /srv/needle")
    expect(selected).to_be_in_viewport()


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


# What is wrong with the boxes in sight: one that overlaps another, or is not to the right of its parent.
MISPLACED = """() => {
  const nodes = [...document.querySelectorAll(".node")];
  const box = (node) => node.querySelector(".box").getBoundingClientRect();
  const seen = nodes.filter((node) => !node.matches(".folded")).map((node) => ({ node, ...box(node).toJSON() }));
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isAstray = ({ node, left }) => node !== nodes[0] && left <= box(nodes[node.dataset.parent]).right;
  const wrong = seen.filter((a, at) => isAstray(a) || seen.slice(0, at).some((b) => overlap(a, b)));
  return wrong.map(({ node }) => node.textContent);
}"""
PARENTS = """() => {
  const nodes = [...document.querySelectorAll(".node")];
  const says = (node) => node.querySelector("title").textContent.replace("\\n", " ").trim();
  return nodes.slice(1).map((node) => [says(node), says(nodes[node.dataset.parent])]);
}"""


def assert_well_placed_however_it_is_folded(page):
    assert page.evaluate(MISPLACED) == []
    for button in ("open-problems", "open-all", "fold-all"):
        page.click(f"[data-action={button}]")
        assert page.evaluate(MISPLACED) == [], button
    closed = page.locator(".node:not(.folded) > .fold[aria-expanded=false]")
    for _ in range(6):
        if closed.count():
            closed.last.dispatch_event("click")
            assert page.evaluate(MISPLACED) == []


def test_no_boxes_overlap_however_the_graph_is_folded(page, visit, wordy):
    for session in (wordy.id, "release-2-4"):
        visit(f"/session/{session}/lineage")
        assert_well_placed_however_it_is_folded(page)


def test_nor_do_they_in_the_html_file(page, busy, wordy, tmp_path):
    busy("export", wordy.id, "-o", "wordy.html")
    page.goto(f"{(tmp_path / 'wordy.html').as_uri()}#lineage")
    assert page.locator(".node.folded").count() > 20
    assert_well_placed_however_it_is_folded(page)


def test_a_delegation_hangs_under_the_grant_that_it_was_made_from(page, visit_demo):
    visit_demo("/session/release-2-4/lineage")
    (parent,) = [parent for node, parent in page.evaluate(PARENTS) if node.startswith("tool:rollout")]
    assert parent == "agent:deployer held · read, deploy on repo:shop"


def test_problems_shows_what_ended_or_expired_with_its_whole_scope(page, visit):
    visit("/session/release-2-4/lineage")
    page.click("[data-action=fold-all]")
    page.click("[data-action=open-problems]")
    expect(page.locator(".node.problem:visible .label")).to_have_text(["tool:rollout", "agent:reviewer", "tool:grep"])
    rollout = page.locator(".node.tone-interrupted")
    scope = "".join(rollout.locator(".note").all_text_contents()).strip()
    assert scope == "expired · deploy on repo:shop until 2026-12-13 14:30:00 UTC"
    box, last = rollout.locator(".box").bounding_box(), rollout.locator(".note").last.bounding_box()
    assert last["y"] + last["height"] <= box["y"] + box["height"]


def test_the_arrow_keys_pan_at_once_and_back_returns_to_the_same_view(page, visit, wordy):
    visit(f"/session/{wordy.id}/lineage")
    page.click("[data-action=open-all]")
    canvas, folded = page.locator("#canvas"), page.locator(".node.folded")
    page.keyboard.press("+")
    before = canvas.get_attribute("transform")
    page.keyboard.press("ArrowDown")
    view = canvas.get_attribute("transform")
    assert view != before
    page.get_by_role("link", name="Audit").click()
    page.go_back()
    expect(canvas).to_have_attribute("transform", view)
    expect(folded).to_have_count(0)
