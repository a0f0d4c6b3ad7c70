"""What a person does on many pages."""

import os
from pathlib import Path

from playwright.sync_api import expect

from programs import secret_of


def sign_in(page, server, key):
    page.goto(server.console)
    page.get_by_label("Personal key").fill(secret_of(key))
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def follow(where, name):
    where.get_by_role("link", name=name, exact=True).first.click()


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def confirm(page, button, typed=None):
    page.get_by_label("Reason").fill("ticket 7")
    if typed:
        page.get_by_label("To confirm, type").fill(typed)
    press(page, button)
    expect(page.locator(".notice.good")).to_be_visible()


def photograph(page, name):
    """Saves a screenshot, if SCREENSHOTS names a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)
