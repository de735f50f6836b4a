"""One Chromium, one server over a busy ledger, and the demo."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from transcripts import START, Claude

from jcr_ledger.places import shipped

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def tab():
    # Not for the whole run, because Playwright holds this thread's event loop while it lasts.
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).exists():
            pytest.skip("there is no Chromium: install it, or run `playwright install chromium`")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser.new_page(timezone_id="Asia/Tokyo", locale="en-GB")


@pytest.fixture
def page(tab):
    """The tab, as good as new. Anything in its console fails the test, and `page.requested` lists what it asked for.

    A test that breaks requests on purpose sets `page.requests_may_fail`.
    """
    tab.set_viewport_size({"width": 1400, "height": 900})
    tab.emulate_media(color_scheme="light")
    tab.context.set_offline(False)
    tab.context.clear_cookies()
    tab.requested, tab.requests_may_fail, errors = [], False, []
    listeners = {
        "console": lambda message: errors.append(message.text),
        "pageerror": lambda error: errors.append(str(error)),
        "request": lambda request: tab.requested.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    assert [each for each in errors if not (tab.requests_may_fail and "Failed to load resource" in each)] == []


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    return page


@pytest.fixture(scope="package")
def wordy():
    """Over two pages of steps, with texts too long for a row, a slash command, and 35 risky calls."""
    session = Claude("wordy", cwd="/home/dev/shop").prompt("Begin " + "with a long story. " * 700 + "THE-END")
    session.prompt("<command-name>/clear</command-name>").prompt("Now sweep")
    session.run("echo " + "a-long-argument " * 40 + "LAST-ARGUMENT").run("touch a.py ../blog/a.py src/only.py")
    for number in range(35):
        session.run(f"sudo rm -rf /srv/heap-{number}/{'deep/' * 40}bottom-{number}")
    for number in range(260):
        session.say(f"Remark {number}.")
    return session


@pytest.fixture(scope="package")
def busy(new_jcr, crowded, wordy, tmp_path_factory):
    """The crowded ledger, the demo's delegation, and enough small sessions for a second page."""
    jcr, folder = new_jcr(), tmp_path_factory.mktemp("transcripts")
    shutil.copytree(crowded.folder, jcr.folder, dirs_exist_ok=True)
    wordy.write(folder)
    # In Tokyo it is already 9 August.
    Claude("night", "/srv/Zoo", datetime(2026, 8, 8, 20, tzinfo=UTC)).prompt("Night shift").write(folder)
    for number in range(45):
        Claude(f"small {number}", "/var/attic", START - timedelta(days=number + 1)).prompt("Dust").write(folder)
    jcr("import", folder, shipped("examples") / "demo-delegation.jsonl")
    return jcr


@pytest.fixture(scope="package")
def url(busy, serving):
    with serving(busy, "serve", "--no-import") as url:
        yield url


@pytest.fixture(scope="package")
def demo_url(new_jcr, serving):
    with serving(new_jcr(), "demo") as url:
        yield url


def signed_in(page, url):
    origin, _, secret = url.partition("/?")
    page.request.get(f"{origin}/-/versions.json?{secret}")
    return lambda path, under="/-/ledger": page.goto(f"{origin}{under}{path}")


@pytest.fixture
def visit(page, url):
    """Opens one of our pages of the busy ledger."""
    return signed_in(page, url)


@pytest.fixture
def visit_demo(page, demo_url):
    """The same for the demo, which has a policy and a tampered copy."""
    return signed_in(page, demo_url)


@pytest.fixture(scope="package")
def exported(examples, tmp_path_factory):
    """The address of the incident as an HTML file."""
    path = tmp_path_factory.mktemp("export") / "incident.html"
    examples("export", examples.incident, "-o", path)
    return path.as_uri()


@pytest.fixture
def selected(page):
    return page.locator(".step.selected")
