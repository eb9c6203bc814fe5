from playwright.sync_api import expect

from tests.engine.tables.test_example_files import EXAMPLE_FILES_DIRECTORY


def test_a_table_is_uploaded_checked_and_prepared(browser_session):
    page = browser_session.page
    page.goto(f"/programmes/{browser_session.programme_id}/data/")
    page.get_by_role("link", name="Upload a table").click()
    page.get_by_label("The table", exact=True).set_input_files(EXAMPLE_FILES_DIRECTORY / "typed.tsv")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_text("The table has 16 rows and 6 columns.")).to_be_visible()
    browser_session.check_page()

    page.get_by_role("button", name="Keep them apart").first.click()
    expect(page.get_by_text("Spellings kept apart")).to_be_visible()

    page.get_by_role("link", name="Preparation steps").click()
    page.get_by_role("link", name="Cut a number into ranges").click()
    page.get_by_role("button", name="Choose this column").click()
    page.get_by_label("Or your own cut points").fill("550,5")
    page.get_by_role("button", name="Add the step").click()
    expect(page.locator(".chart svg").last).to_contain_text("≥ 550.5")
    page.get_by_role("button", name="Undo this step").click()
    expect(page.get_by_text("Most tables need no preparation")).to_be_visible()
