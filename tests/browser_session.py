"""Fixtures that drive a real installation with Chromium."""

import os
import re
import shutil
from dataclasses import dataclass

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, expect, sync_playwright

from tests.installation import EMAIL, PASSWORD, Installation

LAPTOP_VIEWPORT, PHONE_VIEWPORT = {"width": 1366, "height": 800}, {"width": 390, "height": 800}
TIMEOUT_MS = 1000 * int(os.environ.get("BROWSER_TIMEOUT_SECONDS", "120"))


@pytest.fixture(scope="session")
def chromium_path():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on PATH, and CHROMIUM is not set")
    return path


# Playwright's event loop would interfere with Django's database connections if it outlived the browser tests.
@pytest.fixture(scope="module")
def browser(chromium_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path)


@pytest.fixture(scope="session")
def installation(chromium_path, tmp_path_factory):
    with Installation.from_environment(tmp_path_factory.mktemp("installation")) as installation:
        yield installation.start()


@dataclass
class BrowserSession:
    """A browser page on an installation. `page_errors` collects script errors and requests to other origins."""

    page: Page
    installation: Installation
    page_errors: list
    programme_id: str = ""

    @classmethod
    def from_installation(cls, browser, installation, locale="en"):
        page = browser.new_context(locale=locale, viewport=LAPTOP_VIEWPORT, base_url=installation.base_url).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        page_errors = []
        page.on("console", lambda message: message.type == "error" and page_errors.append(message.text))
        page.on("pageerror", lambda error: page_errors.append(str(error)))
        allowed_url_prefixes = (installation.base_url, "blob:", "data:")
        page.on(
            "request", lambda request: request.url.startswith(allowed_url_prefixes) or page_errors.append(request.url)
        )
        return cls(page, installation, page_errors)

    def sign_in(self):
        """Sign in as the first account, creating it on the first call for this installation."""
        page = self.page
        if cookies := getattr(self.installation, "cookies", None):
            page.context.add_cookies(cookies)
            return
        page.goto(self.installation.first_account_link)
        for name, value in {"name": "Demo", "email": EMAIL, "password1": PASSWORD, "password2": PASSWORD}.items():
            page.fill(f"[name={name}]", value)
        page.click("main button")
        page.wait_for_url("/")
        self.installation.cookies = page.context.cookies()

    def create_programme(self, name="Engineering"):
        self.page.goto("/")
        self.page.fill("[name=name]", name)
        self.page.press("[name=name]", "Enter")
        self.page.wait_for_url(re.compile("/programmes/"))
        self.programme_id = re.search(r"/programmes/([\w-]+)", self.page.url)[1]

    def set_language(self, language):
        self.page.context.add_cookies(
            [{"name": "django_language", "value": language, "url": self.installation.base_url}]
        )

    def wait_for_jobs(self):
        """Wait until the page shows no queued or running job."""
        self.page.wait_for_load_state()
        expect(self.page.locator("[data-job-state=queued], [data-job-state=running]")).to_have_count(0)
        self.page.wait_for_load_state()

    def wait_for_charts(self):
        expect(self.page.locator(".chart:visible:not(:has(svg))")).to_have_count(0)

    def check_page(self):
        """Assert that there is no page error, serious axe violation or horizontal overflow, in both viewports."""
        self.wait_for_charts()
        for viewport in (PHONE_VIEWPORT, LAPTOP_VIEWPORT):
            self.page.set_viewport_size(viewport)
            violations = Axe().run(self.page).response["violations"]
            serious_violations = [
                (violation["id"], violation["nodes"][0]["html"])
                for violation in violations
                if violation["impact"] in ("serious", "critical")
            ]
            assert not serious_violations, self.page.url
            assert self.page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], self.page.url
        assert not self.page_errors


@pytest.fixture
def browser_session(browser, installation):
    """A browser, in English, signed in as the owner of a new programme whose id is `browser_session.programme_id`."""
    session = BrowserSession.from_installation(browser, installation)
    session.sign_in()
    session.create_programme()
    yield session
    session.page.context.close()
    assert not session.page_errors
