from playwright.sync_api import expect

from tests.studies.browser_steps import upload_table
from tests.studies.factories import simulate_students


def test_a_search_goes_from_the_form_to_its_dashboards_and_the_programmes_charts(browser_session, tmp_path):
    page = browser_session.page
    simulate_students().rename(columns={"school": "Estado actual"}).to_csv(
        tmp_path / "students.tsv", sep="\t", index=False
    )
    page.goto(upload_table(browser_session, tmp_path / "students.tsv"))
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("outcome")
    page.get_by_text("Choose the attributes", exact=True).click()
    page.get_by_role("button", name="Iterate").click()
    expect(page.get_by_role("radiogroup", name="Estado actual").get_by_label("Leave out")).to_be_checked()
    page.get_by_role("radiogroup", name="noise").get_by_label("Keep").check()
    page.get_by_text("Advanced", exact=True).click()
    expect(page.get_by_label("Pruning method")).to_be_hidden()
    page.get_by_label("Learner").select_option("c45")
    page.get_by_label("Pruning method").select_option("pessimistic")
    with page.expect_response("**/new-study/"):
        page.get_by_label("Search method").select_option("forward")
    expect(page.locator("#estimate")).to_contain_text("Estimated time")
    browser_session.check_page()

    page.get_by_role("button", name="Find the best attributes").click()
    browser_session.wait_for_jobs()
    page.get_by_role("link", name="Best attributes").click()
    expect(page.locator(".chosen")).to_contain_text("noise")
    browser_session.check_page()
    page.get_by_role("link", name="Scores").click()
    expect(page.locator("main")).to_contain_text("pruning: Pessimistic")
    browser_session.check_page()
    page.get_by_role("link", name="Studies").click()
    expect(page.locator(".chart svg")).to_have_count(2)
    browser_session.check_page()
