"""The team page."""

import shutil

import pytest
from playwright.sync_api import expect
from teams import Team, reckless, small, write_team


@pytest.fixture(scope="module")
def team(new_jcr, tmp_path_factory, serving):
    team = write_team(Team(new_jcr(), new_jcr, tmp_path_factory.mktemp("team")))
    team.push("lost", small("lost"))
    team.collect()
    shutil.rmtree(team.remote / "lost")
    team.collect(exits=1)
    with serving(team.lead, "serve", "--team", team.folder) as team.url:
        yield team


def cells(page, table, name):
    row = page.locator(f"#{table} tbody tr", has_text=name)
    return [each.strip() for each in row.locator("td.number").all_text_contents()]


def test_it_shows_verdicts_and_counts_and_leads_into_a_session(page, team):
    page.goto(team.url)
    expect(page.locator("h1")).to_have_text("4 ledgers: 3 verified, 1 damaged")
    expect(page.locator(".callout.bad")).to_contain_text("lost: vanished")
    assert cells(page, "ledgers", "runner") == ["1", "2", "1", "1", "<$0.01"]
    assert cells(page, "repositories", "sent without text")[1:] == cells(page, "ledgers", "runner")[1:]
    page.select_option("[name=ledger]", "pat@laptop.json")
    expect(page.locator("#incidents .concern")).to_have_count(2)
    expect(page.locator("#unchecked .concern")).to_contain_text("bypassPermissions")
    page.locator("#incidents .concern", has_text="Force push").click()
    expect(page.locator(".step.selected")).to_contain_text("git push --force")
    expect(page.locator("#badge")).to_contain_text("Verified")
    page.get_by_role("link", name="SQL", exact=True).click()
    expect(page.get_by_role("link", name="tool_calls", exact=True).first).to_be_visible()
    assert page.evaluate("window.attacked") is None


def test_a_copy_without_text_verifies_and_a_lost_one_says_so(page, team):
    page.goto(team.url)
    page.locator("#secrets .concern", has_text="runner").click()
    expect(page.locator("#badge")).to_contain_text("Verified")
    page.locator(".bar").get_by_role("link", name="Team").click()
    page.locator("#ledgers").get_by_role("link", name="lost").click()
    expect(page.locator(".in-team")).to_contain_text("vanished")
    expect(page.locator("#sessions")).to_contain_text("Task of lost")


def test_it_fits_a_phone_and_markup_stays_text(phone, team):
    phone.goto(f"{team.url}&all=incidents")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    expect(phone.locator("#repositories")).to_contain_text("<img src=x")
    assert phone.locator("main img").count() == 0 and phone.evaluate("window.attacked") is None


def test_periods_and_bad_addresses(page, team):
    origin = team.url.partition("/?")[0]
    assert page.request.get(origin).status == 403
    page.goto(f"{team.url}&since=2026-03-05&until=2026-03-05&tz=Asia/Tokyo")
    expect(page.locator(".stats strong").first).to_have_text("2")
    expect(page.locator("#unchecked .concern")).to_have_count(2)
    for path, status in {
        "/?since=soon": 400,
        "/?ledger='": 200,
        "/-/ledger/in/~2E~2E": 404,
        "/-/ledger/in/x": 404,
    }.items():
        assert page.request.get(origin + path).status == status


def test_copies_that_differ_are_named_and_each_leads_into_its_own(page, new_jcr, tmp_path, serving):
    team = Team(new_jcr(), new_jcr, tmp_path)
    team.push("short", reckless())
    team.push("long", small("reckless").prompt("More").run("make all"))
    team.collect()
    with serving(team.lead, "serve", "--team", team.folder) as url:
        page.goto(url)
        expect(page.locator(".callout.warn")).to_contain_text("long, short · their copies of session")
        page.locator("#incidents .concern", has_text="Force push").click()
        expect(page.locator(".step.selected")).to_contain_text("git push --force")
