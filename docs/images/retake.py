"""Retake the pictures in this folder from `jcr-ledger demo`.

    python docs/images/retake.py

It needs the test extra and Chromium. The pages look as pictured with the fonts Inter and JetBrains Mono installed.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

HERE = Path(__file__).parent


def take_all(page: Page, url: str) -> None:
    def take(name: str) -> None:
        page.wait_for_selector("#badge.good")
        page.mouse.move(0, 0)
        page.screenshot(path=HERE / f"{name}.png")

    page.goto(url)
    take("home")

    page.locator("#sessions").get_by_role("link", name="Free disk space").click()
    page.locator(".subagent", has_text="List generated folders").click()
    page.locator(".call", has=page.locator(".gist", has_text="rm -rf public/uploads")).locator("summary").dblclick()
    page.keyboard.press("i")
    page.wait_for_selector("#inspector .inspection")
    page.evaluate("document.activeElement.blur(), getSelection().empty(), scrollTo(0, 0)")
    take("timeline")

    page.get_by_role("link", name="Lineage").click()
    page.get_by_role("button", name="Fit").click()
    take("lineage")


if __name__ == "__main__":
    command = [sys.executable, "-m", "jcr_ledger", "demo", "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1400, "height": 900}, timezone_id="UTC", locale="en-GB")
            take_all(tab, demo.stdout.readline().strip())
        finally:
            demo.terminate()
