"""What reaches paper, read back from the PDF that the browser makes."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect


@pytest.fixture
def printed(page):
    if not shutil.which("pdftotext"):
        pytest.skip("there is no pdftotext: install Poppler's tools")

    def text():
        run = subprocess.run(["pdftotext", "-raw", "-", "-"], input=page.pdf(), capture_output=True, check=True)
        # With some fonts the spaces are lost, so none are compared.
        return run.stdout.decode().replace(" ", "")

    return text


def joined(paper):
    """Without the line ends and hyphens at which words may have been broken."""
    return paper.replace("\n", "").replace("-", "")


def test_a_printed_timeline_is_whole_and_has_its_times(page, visit, wordy, printed):
    visit(f"/session/{wordy.id}")
    page.keyboard.press("i")
    expect(page.locator("#inspector")).to_be_visible()
    paper = printed()
    assert len(re.findall(r"Remark\d+", paper)) == 260 and len(re.findall(r"18:0\d:\d\d", paper)) >= 300
    assert all(end in joined(paper) for end in ("THEEND", "LASTARGUMENT", "bottom34"))
    assert "Skiptothecontent" not in paper and "event_hash" not in paper
    expect(page.locator(".step details[open]")).to_have_count(0)


def test_the_page_stays_unfolded_though_the_styles_change_in_the_middle_of_a_job(page, visit, examples):
    """Chromium does so on long sessions, and counts the sheets then. Half of a real timeline was lost that way."""
    visit(f"/session/{examples.incident}")
    page.evaluate("matchMedia('print').addEventListener('change', ({ matches }) => (window.isPaper = matches))")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for media in ("print", "null"):
        page.emulate_media(media=media)
        page.wait_for_function("(isPaper) => window.isPaper === isPaper", arg=media == "print")
    assert page.locator(".opened-to-print").count() > 5
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator(".opened-to-print")).to_have_count(0)


def test_a_printed_audit_is_whole_and_has_its_times(page, visit, wordy, printed):
    visit(f"/session/{wordy.id}/audit")
    paper = printed()
    assert all(f"bottom{number}" in joined(paper) for number in range(35))
    assert paper.count("2Mar2026,18:0") > 35


def test_a_printed_graph_has_its_right_half(page, visit, examples, printed):
    visit(f"/session/{examples.incident}/lineage")
    page.click("[data-action=open-all]")
    page.keyboard.press("+")
    paper = printed()
    assert "Human" in paper and "public/uploads" in paper


def test_the_dark_theme_prints_as_the_light_one(page, visit, examples):
    visit(f"/session/{examples.incident}")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.emulate_media(media="print", color_scheme="dark")
    colour = page.locator("body").evaluate("body => getComputedStyle(body).color")
    page.emulate_media(media="null")
    assert colour == "rgb(26, 30, 39)"
