"""A real Chromium, and real servers for it."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from programs import MIDDAY, Player, dev
from steps import sign_in

# It bounds a failure, and measures nothing.
PATIENCE_MILLIS = 60_000
# The browser can reach this machine alone. To it, rebound.example is this machine too.
HOSTS = "MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"

expect.set_options(timeout=PATIENCE_MILLIS)


@pytest.fixture(scope="session")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert path, "put chromium on the PATH, or its path into CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[f"--host-resolver-rules={HOSTS}"])


@pytest.fixture
def page(browser):
    """A test fails if one of the console's pages throws, or breaks its own content security policy."""
    context = browser.new_context(viewport={"width": 1360, "height": 860})
    context.set_default_timeout(PATIENCE_MILLIS)
    page, complaints = context.new_page(), []

    def note(message):
        if "Content Security Policy" in message.text and "/console" in page.url:
            complaints.append(message.text)

    page.on("pageerror", complaints.append)
    page.on("console", note)
    yield page
    context.close()
    assert complaints == []


@pytest.fixture(scope="session")
def demo():
    """With no keys. Tests only read its players."""
    with dev("--demo", with_keys=False) as server:
        yield server


@pytest.fixture(scope="session")
def studio():
    """With keys, and the sample catalog."""
    with dev(with_keys=True) as server:
        server.set_clock(MIDDAY)
        yield server


@pytest.fixture
def player(studio, request):
    """One that no other test has."""
    return Player(studio, request.node.name)


@pytest.fixture
def support(page, studio):
    return sign_in(page, studio, "desk")


@pytest.fixture
def admin(page, studio):
    return sign_in(page, studio, "ops")
