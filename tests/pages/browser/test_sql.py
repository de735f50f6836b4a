"""Datasette's own pages of a ledger."""

import csv

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize(
    "path",
    [
        "?sql=SELECT+input+FROM+tool_calls+WHERE+instr(input,:text)&text=make+step",
        "/commands_containing?text=make+step",
        "/tool_calls?input__contains=make+step",
    ],
)
def test_csv_downloads_whole(page, visit, path):
    visit(path, under="/ledger")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename.endswith(".csv")
    with download.value.path().open(newline="") as file:
        assert len(list(csv.DictReader(file))) == 1499


def test_a_canned_query_says_when_there_is_more_than_it_shows(page, visit):
    visit("/commands_containing?text=make+step", under="/ledger")
    expect(page.locator("form.sql h3").first).to_contain_text("more than 1,000 rows")


def test_the_pages_follow_the_theme(page, visit):
    page.emulate_media(color_scheme="dark")
    visit("?sql=SELECT+1", under="/ledger")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")
    expect(page.locator(".CodeMirror")).to_have_css("background-color", "rgb(28, 32, 40)")
