"""Signing in through a real OpenID Connect provider, and what other sites can do to somebody who is signed in."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from programs import free_port, replica_of, running
from steps import confirm, follow, photograph, press

PROVIDER = Path(__file__).with_name("provider.cjs")


@pytest.fixture(scope="module")
def sso(studio):
    """A second replica of the studio's, with single sign-on."""
    port, provider_port = free_port(), free_port()
    console = f"http://127.0.0.1:{port}/console"
    settings = {
        "console": "true",
        "console_url": console,
        "environment": "Production",
        "oidc_issuer": f"http://localhost:{provider_port}",
        "oidc_client_id": "tallykeep",
        "oidc_client_secret": "a secret: with+odd/characters",
        "oidc_scopes": "openid,email,groups",
        "oidc_support_groups": "desk",
        "oidc_designer_groups": "design,writers",
        "oidc_admin_groups": "operations",
    }
    provider = running(["node", PROVIDER, str(provider_port), f"{console}/sign-in/callback"], {})
    with provider, replica_of(studio, port, **settings) as replica:
        yield replica


def log_in_at_provider(page, login):
    page.get_by_placeholder("Enter any login").fill(login)
    page.get_by_placeholder("and password").fill("any")
    press(page, "Sign-in")
    press(page, "Continue")


def go_to_provider(page, address):
    page.goto(address)
    follow(page, "Sign in with your studio account")
    expect(page.get_by_placeholder("Enter any login")).to_be_visible()


def test_groups_become_roles_and_the_name_goes_into_the_journal(page, sso, studio, player):
    player.earns(5)
    shared_link = player.page().replace(studio.console, sso.console)
    page.goto(shared_link)
    photograph(page, "sign-in")
    go_to_provider(page, shared_link)
    log_in_at_provider(page, "dana+desk+writers+chess-club")
    expect(page).to_have_url(shared_link)
    expect(page.get_by_role("complementary")).to_contain_text("dana@studio.exampleSupport, Designer")
    expect(page.get_by_title("Environment")).to_have_text("Production")

    follow(page, "Freeze")
    confirm(page, "Freeze")
    photograph(page, "signed-in")
    assert player.history()[0]["caller"] == "dana@studio.example"
    # The other replica gives that provider's groups no role.
    page.goto(studio.console)
    expect(page.get_by_label("Personal key")).to_be_visible()


@pytest.mark.parametrize(
    "login, why",
    [
        ("robin+chess-club", "is in no group that has a role"),
        ("unverified+desk", "has not verified the address"),
        ("forged+desk", "token is invalid"),
    ],
)
def test_some_people_are_turned_away(page, sso, login, why):
    go_to_provider(page, sso.console)
    log_in_at_provider(page, login)
    expect(page.get_by_role("alert")).to_contain_text(why)
    photograph(page, "turned-away")
    page.goto(sso.console)
    expect(page.get_by_label("Personal key")).to_be_visible()


@pytest.mark.parametrize("parameter, why", [("state", "not begun in this browser"), ("nonce", "for another sign-in")])
def test_an_answer_to_another_attempt_is_refused(page, sso, parameter, why):
    begun = page.request.get(f"{sso.console}/sign-in/provider", max_redirects=0)
    page.goto(re.sub(f"{parameter}=[^&]+", f"{parameter}=another", begun.headers["location"]))
    log_in_at_provider(page, "dana+desk")
    expect(page.get_by_role("alert")).to_contain_text(why)


def test_signing_out_ends_an_open_page_on_another_replica(support, sso, studio, player):
    other = support.context.new_page()
    other.goto(player.page().replace(studio.console, sso.console))
    expect(other.get_by_text("Up to date")).to_be_visible()
    press(support, "Sign out")
    expect(support.get_by_label("Personal key")).to_be_visible()
    player.earns(5)
    expect(other.get_by_label("Personal key")).to_be_visible()


def test_another_site_can_neither_act_nor_frame_nor_read(admin, sso, studio, player):
    player.earns(5)
    freeze = player.page().replace("/player?", "/action?do=freeze&")
    # Another port of the same host is the hardest case, since the browser sends it the session's cookie.
    admin.goto(sso.address + "/healthz")
    assert (
        admin.evaluate("(url) => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'failed')", freeze)
        == "failed"
    )
    admin.set_content(f"""<iframe src="{freeze}"></iframe>
        <form method="post" action="{freeze}"><input name="request_id" value="1"><input name="reason" value="forged">
        <button>Win a prize</button></form>""")
    assert "/console" not in admin.frames[1].evaluate("location.href")
    press(admin, "Win a prize")
    expect(admin.get_by_role("alert")).to_contain_text("came from another site")
    assert len(player.history()) == 1


def test_a_rebound_name_cannot_read_a_console_that_has_no_keys(page, demo):
    page.goto(demo.console.replace("127.0.0.1", "rebound.example") + "/players")
    expect(page.get_by_role("heading")).to_have_text("This is not the console's address")
