from playwright.sync_api import expect


def test_methods_are_compared_and_a_click_on_the_network_shows_a_table(browser_session):
    page = browser_session.page
    study_id = browser_session.installation.evaluate_expression(
        f"module('tests.comparisons.factories').create_study_in_programme({browser_session.programme_id!r})"
    )
    page.goto(f"/studies/{study_id}/methods/")
    page.get_by_text("Advanced: methods").click()
    page.locator("[name=methods]").evaluate_all("boxes => boxes.forEach(box => box.checked = false)")
    page.get_by_label("Naive Bayes").check()
    page.get_by_role("button", name="Compare methods").click()
    expect(page.locator(".conclusion")).to_contain_text("tree")
    expect(page.locator(".ranking tbody tr")).to_have_count(2)
    browser_session.check_page()
    page.get_by_role("row", name="Naive Bayes").get_by_role("link").click()
    page.locator(".node", has_text="grade").click()
    expect(page.locator("#node-table caption")).to_have_text("grade")
    browser_session.check_page()
