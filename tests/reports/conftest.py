"""The page is opened as its reader opens it: from a local file, in a real browser, with no network."""

import pytest
from playwright.sync_api import sync_playwright

from rigwatch import workflow
from support.needs import tool

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, no other test can start an event loop."""
    chromium = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def tab(browser):
    permissions = ["clipboard-read", "clipboard-write"]
    page = browser.new_page(offline=True, permissions=permissions)
    page.set_default_timeout(60_000)
    return page


@pytest.fixture
def visit(tab):
    """Opens a report. Its test fails if the page asks for any other resource, or if a script complains."""
    own, requests, complaints = ["data:", "blob:"], [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error.message),
    }

    def open_file(path):
        tab.set_viewport_size({"width": 1366, "height": 768})
        own.append(tab.goto(path.resolve().as_uri()).url)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert [url for url in requests if not url.startswith(tuple(own))] == complaints == []


@pytest.fixture
def report(visit):
    """Writes a workspace's report and opens it."""
    return lambda workspace: visit(workflow.report(workspace).page)


@pytest.fixture
def download():
    """Clicks, and returns the name and the bytes of the file that the browser saves."""

    def click(link):
        with link.page.expect_download() as saving:
            link.click()
        return saving.value.suggested_filename, saving.value.path().read_bytes()

    return click
