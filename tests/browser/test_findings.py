from pathlib import Path

from playwright.sync_api import expect

from tests.documents.pdf_inspection import extract_pdf_text
from tests.studies.browser_steps import open_new_study


def test_a_professor_reads_the_findings_moves_the_slider_and_downloads_the_report(browser_session):
    page = browser_session.page
    open_new_study(browser_session, 400)
    expect(page.get_by_text("Of the 400 students studied")).to_be_visible()
    browser_session.check_page()

    page.get_by_role("link", name="See each factor").click()
    expect(page.locator(".factors .card").first).to_contain_text("Steady")
    browser_session.check_page()

    page.get_by_role("link", name="Trust", exact=True).click()
    browser_session.check_page()
    point = page.locator("#contact .mark-symbol path")
    initial_transform = point.get_attribute("transform")
    page.get_by_label("How many students can we contact?").press("End")
    expect(page.get_by_text("you would reach 10 of every 10 who leave")).to_be_visible()
    expect(page.locator("[data-shows=missed]")).to_have_text("0")
    expect(point).not_to_have_attribute("transform", initial_transform)

    page.get_by_role("link", name="Report", exact=True).click()
    browser_session.check_page()
    page.get_by_label("Español").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the PDF").click()
    assert "De los 400 estudiantes" in extract_pdf_text(Path(download.value.path()).read_bytes(), 2)
    browser_session.check_page()

    page.get_by_role("link", name="Programme report").click()
    browser_session.check_page()
