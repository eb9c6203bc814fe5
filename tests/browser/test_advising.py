from playwright.sync_api import expect

from tests.engine.advising import factories


def test_an_adviser_goes_from_the_upload_to_advice_and_the_map(browser_session, tmp_path):
    page = browser_session.page
    # Two terms are enough for training and too few for a back-test, so no long job outlives the test.
    files = factories.write_export_files(tmp_path, academic=factories.simulate_grades().query("term >= '2021-1'"))
    page.get_by_role("link", name="Course advice").click()
    page.get_by_role("link", name="Upload the registrar's exports").click()
    page.get_by_label("Files", exact=True).set_input_files(list(files.values()))
    page.get_by_role("button", name="Upload and continue").click()
    page.get_by_role("button", name="Confirm the columns").click()
    page.fill("[name=pass_mark]", "6")
    page.get_by_role("button", name="Confirm and check the data").click()
    expect(page.locator("h1")).to_have_text("Data check")

    page.get_by_role("link", name="Course advice").first.click()
    page.get_by_role("button", name="Train the adviser").click()
    page.get_by_label("Student's id").fill("wea")
    expect(page.locator("#matches tbody tr")).to_have_count(1)
    page.get_by_role("link", name="WEAK").click()

    outlook = page.locator("#outlook")
    page.get_by_label("Credits to take").fill("2")
    page.get_by_role("button", name="Suggest a set").click()
    expect(outlook.locator("h2")).to_contain_text("Of 2 credits")
    page.get_by_role("checkbox", name="Calculus II MA2").check()
    expect(outlook.locator("h2")).to_contain_text("Of 6 credits")
    expect(outlook).to_contain_text("Prerequisites not yet passed: Calculus I.")
    page.get_by_label("Another course").fill("writing")
    page.keyboard.press("Enter")
    expect(outlook).to_contain_text("Already passed.")
    page.reload()
    expect(outlook.locator("h2")).to_contain_text("Of 8 credits")
    browser_session.check_page()

    page.get_by_role("link", name="Curriculum map").click()
    page.locator(".canvas a", has_text="Statistics").click()
    expect(page.locator("h1")).to_have_text("ST4 Statistics")
    browser_session.wait_for_charts()
