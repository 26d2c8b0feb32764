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


@pytest.fixture
def visit(browser):
    """Opens a report. Its test fails if the page asks for any other resource, or if a script complains."""
    contexts, trouble = [], []

    def open_file(path, **options):
        context = browser.new_context(offline=True, viewport={"width": 1366, "height": 768}, **options)
        contexts.append(context)
        page, url = context.new_page(), path.resolve().as_uri()
        page.set_default_timeout(20_000)
        own = (url, "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto(url)
        return page

    yield open_file
    for context in contexts:
        context.close()
    assert trouble == []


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
