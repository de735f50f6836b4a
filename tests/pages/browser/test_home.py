"""The home page and its filters, the badge, and the theme."""

import re

from playwright.sync_api import expect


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
    page.requests_may_fail = True
    page.context.set_offline(True)
    expect(page.locator("#badge:not(.good)")).to_have_text("Not connected")
    page.context.set_offline(False)
    expect(page.locator("#badge.good")).to_be_visible()


def test_back_shows_the_filter_of_the_page_that_it_returns_to(page, visit):
    visit("")
    page.select_option("[name=client]", "codex")
    expect(page.locator("#sessions tbody tr")).to_have_count(1)
    page.go_back()
    expect(page.locator("#sessions tbody tr")).to_have_count(50)
    expect(page.locator("[name=client]")).to_have_value("")


def test_dates_mean_the_days_that_the_rows_show(page, visit):
    visit("")
    for name in ("since", "until"):
        page.fill(f"[name={name}]", "2026-08-09")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#sessions tbody tr")).to_contain_text([re.compile("Night shift.*9 Aug", re.DOTALL)])
    visit("?since=2026-08-08&until=2026-08-08")
    expect(page.locator("#sessions")).to_contain_text("No session matches")


def test_repositories_are_listed_by_name_and_keys_go_through_them_without_leaving(page, visit):
    visit("")
    projects = page.locator("[name=repository]")
    names = [name for name in projects.locator("option").all_inner_texts()[1:] if "<" not in name]
    assert names == ["attic", "shop (in [user])", "shop (in srv)", "storefront", "Zoo"]
    assert projects.bounding_box()["width"] > 300
    projects.focus()
    for key in ("ArrowDown", "ArrowDown", "End"):
        page.keyboard.press(key)
    expect(projects).to_have_value("/srv/Zoo")
    assert not any("repository=" in each for each in page.requested)
    page.keyboard.press("Enter")
    expect(page.locator("#sessions tbody tr")).to_contain_text(["Night shift"])


def test_totals_and_concerns_are_of_the_chosen_sessions(page, visit):
    visit("?project=/home/[user]/shop")
    expect(page.locator(".stats strong")).to_contain_text(["1", "37"])
    expect(page.locator("#refused")).to_contain_text("None in these sessions")
    expect(page.locator("#risky")).to_contain_text("34 more like it")
    visit("?project=/var/attic&client=claude-code")
    expect(page.locator("#risky")).to_contain_text("None in these sessions")
    visit("/attention?project=/home/[user]/shop")
    expect(page.locator("[name=project]")).to_have_value("/home/[user]/shop")
    expect(page.locator("#risky")).not_to_contain_text("public/uploads")


def test_the_pager_says_where_it_is(page, visit):
    visit("")
    expect(page.locator(".pager span")).to_have_text("1\N{EN DASH}50 of 55")
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".pager span")).to_have_text("51\N{EN DASH}55 of 55")


def test_violations_need_attention(page, selected, visit_demo):
    visit_demo("")
    page.locator("#violations .concern", has_text="public/uploads").click()
    expect(selected.locator("summary")).to_contain_text("Violation")


def test_a_tampered_session_is_marked_and_the_headline_leads_to_the_faults(page, visit_demo):
    visit_demo("/in/tampered")
    expect(page.locator("#sessions tr", has_text="Free disk space")).to_contain_text("fails verification")
    expect(page.locator("#sessions tr", has_text="Show prices")).not_to_contain_text("fails verification")
    page.get_by_role("link", name="The record was tampered with").click()
    expect(page.locator("#layers")).to_contain_text("Events at fault")


def test_a_bar_of_the_chart_leads_to_its_days(page, visit):
    visit("?repository=/var/attic")
    bars = page.locator(".chart.cost_usd a, .chart.tool_calls a")
    expect(bars).to_have_count(0)
    visit("?repository=/home/[user]/shop")
    expect(page.locator("#usage .stats")).to_contain_text("$0.13")
    expect(page.locator(".chart.tool_calls title")).to_have_text(["2 Mar 2026: 37 calls, $0.13"])
    assert page.locator(".chart.cost_usd .amount").bounding_box()["height"] > 70
    page.locator(".chart.cost_usd a").click()
    expect(page.locator("[name=since]")).to_have_value("2026-03-02")
    expect(page.locator("[name=repository]")).to_have_value("/home/[user]/shop")


def test_work_is_grouped_and_a_group_chooses_its_sessions(page, visit):
    visit("")
    page.locator("#usage").get_by_role("link", name="Model").click()
    expect(page.locator("#usage tbody")).to_contain_text("claude-sonnet-4-5")
    page.locator("#usage").get_by_role("link", name="Client").click()
    page.locator("#usage tbody").get_by_role("link", name="Codex").click()
    expect(page.locator("#sessions tbody tr")).to_have_count(1)


def test_the_chart_fits_a_phone_and_follows_the_theme(phone, visit):
    phone.emulate_media(color_scheme="dark")
    visit("?by=model")
    expect(phone.locator(".chart.cost_usd .amount").first).to_have_css("fill", "rgb(134, 171, 255)")
    for part in (".chart.cost_usd svg", "#usage th:last-child"):
        box = phone.locator(part).bounding_box()
        assert box["x"] > 0 and box["x"] + box["width"] < 360
