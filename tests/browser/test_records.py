from playwright.sync_api import expect

from tests.records.factories import COHORT_FILES


def test_accepting_the_wizard_proposals_creates_a_dataset_and_the_cohort_overview(browser_session):
    page = browser_session.page
    page.goto(f"/programmes/{browser_session.programme_id}/exports/upload/")
    page.get_by_label("Files", exact=True).set_input_files(list(COHORT_FILES.values()))
    for button, heading in [
        ("Upload and continue", "Is this what the files hold?"),
        ("Confirm the columns", "Is this how the programme works?"),
        ("Confirm and check the data", "Data check"),
    ]:
        page.get_by_role("button", name=button).click()
        expect(page.locator("h1")).to_have_text(heading)
    page.get_by_role("link", name="Choose the questions").click()
    page.get_by_role("link", name="Time to graduate").click()
    expect(page.locator(".classes")).to_contain_text("On time: 33% (3)")
    page.get_by_label("On time: up to term (slider)").press("ArrowRight")
    expect(page.locator(".classes")).to_contain_text("On time: 56% (5)")
    browser_session.check_page()
    page.get_by_role("button", name="Only prepare its table").click()
    expect(page.get_by_role("link", name="Time to graduate, after the first term")).to_be_visible()

    page.get_by_role("link", name="Cohorts").click()
    page.get_by_label("Split by").select_option(label="colegio")
    expect(page.get_by_role("heading", name="Técnico")).to_be_visible()
    browser_session.check_page()
