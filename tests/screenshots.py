"""`python -m tests.screenshots` regenerates the guide's screenshots from the example programme."""

import shutil
import tempfile

from playwright.sync_api import sync_playwright

from tests.browser_session import BrowserSession
from tests.installation import ROOT, Installation, wait_until


def wait_for_jobs(installation):
    expression = "Job.objects.filter(state__in=['queued', 'running']).count()"
    wait_until(lambda: not installation.evaluate_expression(expression), timeout_seconds=900)


def load_example(browser_session):
    """Load the example programme and train its adviser. Return the URL of each screenshot by name."""
    page, evaluate_expression = browser_session.page, browser_session.installation.evaluate_expression
    browser_session.sign_in()
    page.goto("/")
    page.locator("form[action*=example] button").click()
    page.wait_for_url("**/jobs/**")
    wait_for_jobs(browser_session.installation)
    programme_url = "/programmes/" + evaluate_expression("Programme.objects.latest('created_at').pk")
    page.goto(f"{programme_url}/advice/")
    with page.expect_navigation():
        page.locator("main button.primary").click()
    wait_until(lambda: not evaluate_expression("Adviser.objects.filter(model=None).count()"))
    page.wait_for_timeout(500)
    # No screenshot needs the result of the back-test job.
    evaluate_expression("[module('retention.jobs.services').cancel_job(job) for job in Job.objects.all()]")
    study_id = evaluate_expression("Programme.objects.latest('created_at').studies.latest('created_at').pk")
    student_handle = evaluate_expression("module('retention.advising.selectors').hash_student_id('S01850')")
    return {
        "studies": programme_url,
        "summary": f"/studies/{study_id}/summary/",
        "tree": f"/studies/{study_id}/tree/",
        "trust": f"/studies/{study_id}/trust/",
        "advice": f"{programme_url}/advice/student/?record={student_handle}",
    }


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        Installation(directory) as installation,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        installation.start()
        for language in ("es", "en"):
            browser_session = BrowserSession.from_installation(browser, installation, language)
            browser_session.page.set_viewport_size({"width": 1366, "height": 920})
            for name, url in load_example(browser_session).items():
                browser_session.page.goto(url)
                if name == "tree":
                    browser_session.page.click("#node-2")
                browser_session.wait_for_charts()
                browser_session.page.wait_for_timeout(1000)
                browser_session.page.evaluate("scrollTo(0, 0)")
                browser_session.page.screenshot(path=ROOT / "docs" / "images" / f"{name}.{language}.png")


if __name__ == "__main__":
    main()
