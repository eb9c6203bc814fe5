"""End-to-end test of the main workflow, from the one-time login link to the PDF report."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.documents.pdf_inspection import extract_pdf_text
from tests.studies.factories import simulate_students

SCHOOL_CODES = {"private": 1, "public": 2, "technical": 3}


def write_export_files(directory):
    table = simulate_students(500).drop(columns=["cohort", "noise"])
    table["school"] = table["school"].map(SCHOOL_CODES)
    table[["student", "sex", "school"]].iloc[3:].to_csv(directory / "admission.tsv", sep="\t", index=False)
    table.drop(columns=["sex", "school"]).to_csv(directory / "academic.tsv", sep="\t", index=False)
    lines = ["column\tcode\tlabel", *(f"school\t{code}\t{label}" for label, code in SCHOOL_CODES.items())]
    (directory / "codes.tsv").write_text("\n".join(lines))


def test_two_uploaded_files_lead_to_a_tree_scores_a_prediction_and_a_report(browser_session, tmp_path):
    page = browser_session.page
    write_export_files(tmp_path)

    page.get_by_role("link", name="Upload a table").click()
    for field, name in {"first": "academic", "second": "admission", "codebook": "codes"}.items():
        page.set_input_files(f"[name={field}]", tmp_path / f"{name}.tsv")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.locator("main")).to_contain_text("The table has 497 rows")
    expect(page.locator("main")).to_contain_text(re.compile(r"S00000.*S00001.*S00002", re.DOTALL))
    expect(page.locator("main")).to_contain_text("technical")

    page.locator("a[href$='/new-study/']").first.click()
    expect(page.get_by_label("Outcome", exact=True)).to_have_value("outcome")
    page.get_by_role("button", name="Build the tree").click()
    expect(page.get_by_text("Of the 497 students studied")).to_be_visible()

    page.get_by_role("link", name="Tree", exact=True).click()
    page.click("#node-1")
    expect(page.locator(".group-path")).to_contain_text("Students for whom")

    page.get_by_role("link", name="Scores").click()
    browser_session.wait_for_charts()
    for word in ("appa", "TP rate", "FP rate", "Precision", "F1", "AUC"):
        expect(page.locator("main")).to_contain_text(word)

    page.locator("a[href$='/classify/']").first.click()
    page.get_by_label("grade", exact=True).fill("3,5")
    page.get_by_label("failed", exact=True).fill("4")
    expect(page.locator("[data-answer]")).to_contain_text("leaves")

    page.get_by_role("link", name="Report", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the PDF").click()
    report_text = extract_pdf_text(Path(download.value.path()).read_bytes())
    assert all(word in report_text for word in ("497 students", "ROC", "grade"))
    assert "S000" not in report_text
