from playwright.sync_api import expect

from tests.browser_session import BrowserSession
from tests.installation import PASSWORD


def test_an_invited_colleague_joins_in_their_own_language_and_can_switch(browser_session, browser):
    browser_session.check_page()
    browser_session.page.get_by_role("link", name="Settings").click()
    browser_session.page.get_by_label("E-mail address").fill("colleague@example.org")
    browser_session.page.get_by_role("button", name="Make an invitation link").click()
    link = browser_session.page.input_value("#link")
    browser_session.check_page()

    invitee_session = BrowserSession.from_installation(browser, browser_session.installation, locale="es-CR")
    invitee_session.page.goto(link)
    invitee_session.check_page()
    for name, value in {"name": "Colega", "password1": PASSWORD, "password2": PASSWORD}.items():
        invitee_session.page.fill(f"[name={name}]", value)
    invitee_session.page.get_by_role("button", name="Aceptar la invitación").click()
    expect(invitee_session.page.locator(".programme .name")).to_have_text("Engineering")
    invitee_session.page.get_by_role("button", name="English").click()
    expect(invitee_session.page.locator("html")).to_have_attribute("lang", "en")
    expect(invitee_session.page.get_by_role("link", name="Settings")).to_have_count(0)
