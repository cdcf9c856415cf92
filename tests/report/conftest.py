import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from run_builders import cli

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")  # no longer, as Playwright keeps an event loop running that other tests would trip over
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Chromium is neither on PATH nor named in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    """Gives the tab of a browser set to a language. A new one is slow to open, so the tests share them."""
    tabs, trouble = {}, []

    def of(locale):
        if locale not in tabs:
            page = tabs[locale] = browser.new_page(locale=locale)
            page.set_default_timeout(10_000)
            page.on("pageerror", lambda error: trouble.append(error.stack))
            page.on("console", lambda message: trouble.append(message.text))
            page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        return tabs[locale]

    return of, trouble


@pytest.fixture
def report(tab):
    """Opens the report of some arguments. Any script error, or request for anything but the file, fails the test."""
    (tab_of, trouble), opened = tab, []

    def open_report(*arguments, state="", locale="en-US"):
        page, file = tab_of(locale), Path(f"report-{len(opened)}.html")
        cli("report", *arguments, "-o", file)
        page.goto(f"{file.absolute().as_uri()}#{state}")
        page.locator("#list > *, #review > *").first.wait_for()
        opened.append(page)
        return page

    yield open_report
    found, trouble[:] = list(trouble), []
    for page in set(opened):
        page.evaluate("localStorage.clear()")
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1280, "height": 720})
    assert found == []
