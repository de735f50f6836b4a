"""Back and the filters in Firefox, which restores forms and scrolling in ways of its own."""

import os
import shutil

import pytest

from .firefox import running

ESCAPE, ENTER, END = "\ue00c", "\ue007", "\ue010"


@pytest.fixture(scope="module")
def firefox(url, tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no Firefox on PATH")
    with running(program, tmp_path_factory.mktemp("profile"), os.environ | {"TZ": "Asia/Tokyo"}) as firefox:
        firefox.goto(url)
        firefox.visit = lambda path: firefox.goto(f"{url.partition('/?')[0]}/-/ledger{path}")
        yield firefox


def test_back_shows_the_filter_of_the_page_that_it_returns_to(firefox):
    firefox.visit("")
    firefox.click("option[value=codex]")
    firefox.expect("$$('#sessions tbody tr').length === 1")
    firefox.back()
    firefox.expect("$$('#sessions tbody tr').length === 50 && $('[name=client]').value === ''")


def test_keys_choose_a_project_and_dates_are_the_readers_own(firefox):
    firefox.visit("")
    firefox.type("[name=repository]", END)
    assert firefox.value("[$('[name=repository]').value, location.search]") == ["/srv/Zoo", ""]
    firefox.type("[name=repository]", ENTER)
    firefox.expect("$$('#sessions tbody tr').length === 1")
    firefox.visit("?since=2026-08-09&until=2026-08-09")
    firefox.expect("$('#sessions')?.textContent.includes('Night shift')")


def test_a_timelines_filter_survives_back_and_escape_clears_it(firefox, wordy):
    in_sight = "$$('.is-call:not(.filtered)').length"
    on_screen = "(box => box.top > 0 && box.top < innerHeight)($('.selected').getBoundingClientRect())"
    firefox.visit(f"/session/{wordy.id}")
    firefox.type("#filter", "bottom-30")
    firefox.click(".is-call:not(.filtered) summary")
    firefox.click(".bar a[href$='/file']")
    firefox.back()
    firefox.expect(f"{in_sight} === 1 && $('#filter').value === 'bottom-30' && !$('.more') && {on_screen}")
    firefox.type("#filter", ESCAPE)
    firefox.expect(f"{in_sight} === 37 && {on_screen}")


def test_back_returns_to_the_same_view_of_the_graph(firefox, wordy):
    view = "[$('#canvas').getAttribute('transform'), $$('.node.folded').length].join()"
    firefox.visit(f"/session/{wordy.id}/lineage")
    firefox.click("[data-action=open-all]")
    firefox.click("[data-action=zoom-in]")
    before = firefox.value(view)
    firefox.click(".tabs a[href$='/audit']")
    firefox.back()
    firefox.expect(f"{view} === '{before}'")


def test_back_returns_to_the_hit_that_was_opened(firefox):
    firefox.visit("/search?q=step-19")
    firefox.expect("scrollTo(0, document.body.scrollHeight) ?? $$('.hit').length > 60")
    firefox.click(".hit:nth-child(60) a")
    firefox.expect("$('.step.selected')")
    firefox.back()
    firefox.expect("(box => box?.top > 0 && box.top < innerHeight)($('.hit:nth-child(60)')?.getBoundingClientRect())")


def test_back_leaves_a_tab_of_the_html_file(firefox, exported):
    firefox.goto(exported)
    firefox.click("[href='#lineage']")
    firefox.expect("$('#graph').clientWidth > 0")
    firefox.back()
    firefox.expect("$('#steps').clientWidth > 0")
