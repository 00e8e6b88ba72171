"""Headless Chromium. Import both fixtures, `chromium` and `page`, into a conftest.py."""

import os
import shutil
from urllib.parse import urlsplit

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# viser provokes this with every press on a body. The call that it names has no effect, and needs none.
VISERS_PRESS = "Unable to preventDefault inside passive event listener invocation."


# Not the session's: while Playwright is open, no other test in the process can run asyncio.
@pytest.fixture(scope="module")
def chromium():
    program = os.environ.get("SIM_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        pytest.skip("needs Chromium: install it (apt install chromium), or set SIM_CHROMIUM to its path")
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A fresh tab. The test fails if it throws or logs an error, or if it asks another computer for anything."""
    context = chromium.new_context(viewport={"width": 1280, "height": 720})
    faults = []

    def is_outside(url):
        return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")

    def block(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def note(message):
        # Chromium logs each request that the editor's server refuses or misses, which the page then explains.
        is_explained = message.text.startswith("Failed to load resource") and "/api/" in message.location["url"]
        is_explained |= message.text == VISERS_PRESS
        # A request that the page's own policy stops never reaches the route.
        if (message.type == "error" and not is_explained) or "Content Security Policy" in message.text:
            faults.append(message.text)

    context.route(is_outside, block)
    tab = context.new_page()
    tab.on("pageerror", lambda error: faults.append(error.stack or error.message))
    tab.on("websocket", lambda socket: is_outside(socket.url) and faults.append(f"connected to {socket.url}"))
    tab.on("console", note)
    yield tab
    context.close()
    assert not faults, "\n".join(faults)
