import re

from playwright.sync_api import expect

from tests.studies.browser_steps import open_new_study


def test_a_professor_follows_the_tree_to_a_student_and_tries_other_values(browser_session):
    page = browser_session.page
    open_new_study(browser_session, 600, learner="c45")
    page.get_by_role("link", name="Tree", exact=True).click()
    nodes, selected_node = page.get_by_role("treeitem"), page.locator(".node.chosen")
    expect(selected_node).to_have_id("node-0")
    for node in nodes.all():
        expect(node).to_be_in_viewport(ratio=1)
    initial_node_count, collapsed_node_id = nodes.count(), page.locator(".node.closed").first.get_attribute("id")
    page.click(f"#{collapsed_node_id}")
    expect(selected_node).to_have_id(collapsed_node_id)
    assert nodes.count() > initial_node_count
    expect(page.locator(".group-path")).to_contain_text("Students for whom")
    page.keyboard.press("Enter")
    expect(nodes).to_have_count(initial_node_count)
    page.keyboard.press("Home")
    expect(selected_node).to_have_id("node-0")

    picture = page.locator(".canvas-picture")
    initial_style = picture.get_attribute("style")
    selected_node.hover()
    page.mouse.down()
    page.mouse.move(500, 500)
    page.mouse.up()
    assert picture.get_attribute("style") != initial_style
    page.get_by_label("Colour by").select_option("0")
    page.wait_for_url(re.compile("colour=0"))
    page.get_by_role("link", name="Go to the riskiest group").click()
    expect(selected_node).to_have_class(re.compile("leaf"))
    riskiest_node_id = selected_node.get_attribute("id")
    page.reload()
    expect(selected_node).to_have_id(riskiest_node_id)
    expect(selected_node).to_be_in_viewport()
    page.get_by_text("The students in this group").click()
    expect(page.locator("[data-panel] tbody tr")).to_have_count(10)
    browser_session.check_page()
    page.get_by_role("link", name="See them all").click()
    page.get_by_role("searchbox").fill(page.locator("tbody th a").first.inner_text())
    expect(page.locator("tbody tr")).to_have_count(1)
    browser_session.check_page()
    page.get_by_role("link", name="Rules").click()
    browser_session.check_page()

    page.get_by_role("link", name="Current students", exact=True).click()
    page.get_by_role("searchbox").fill("s00007")
    expect(page.locator("tbody tr")).to_have_count(1)
    risk = page.locator(".risk strong").inner_text()
    browser_session.check_page()
    page.get_by_role("link", name="S00007").click()
    expect(page.locator(".outcomes strong").first).to_have_text(risk)
    for grade, outcome in (("2,5", "leaves"), ("9.9", "continues")):
        page.get_by_label("grade", exact=True).fill(grade)
        expect(page.locator("[data-answer]")).to_contain_text(outcome)
    page.get_by_label("grade", exact=True).fill("")
    expect(page.locator("#answer")).to_contain_text("weighted")
    expect(page.locator("#node-1.marked, #node-2.marked")).to_have_count(2)
    browser_session.check_page()
