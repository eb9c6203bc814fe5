import json
import sys

import pytest

from retention.cli import main
from tests.documents.pdf_inspection import extract_pdf_text
from tests.studies.factories import simulate_students


@pytest.fixture
def run_study_command(tmp_path, monkeypatch, capsys):
    """Return a function that runs `retention study` on a frame and returns the captured output."""
    monkeypatch.setattr("django.setup", lambda: None)
    for name in ("DJANGO_SETTINGS_MODULE", "SECRET_KEY"):
        monkeypatch.setenv(name, "")

    def run_command(frame, *arguments):
        frame.to_csv(tmp_path / "students.tsv", sep="\t", index=False)
        table_path = str(tmp_path / "students.tsv")
        monkeypatch.setattr(
            sys, "argv", ["retention", "--language=en", "study", table_path, "--folds=3", *map(str, arguments)]
        )
        main()
        return capsys.readouterr()

    return run_command


def test_json_has_the_stated_keys_and_no_identifier_among_the_attributes(run_study_command):
    summary = json.loads(
        run_study_command(simulate_students(), "--outcome", "OUTCOME", "--search", "forward", "--json").out
    )
    assert (summary["rows"], summary["attributes"]["grade"], summary["attributes"]["sex"]) == (
        240,
        "number",
        "category",
    )
    assert "student" not in summary["attributes"]
    assert "grade" in summary["chosen"]
    assert summary["leaves"] > 1
    assert min(summary["accuracy"], summary["weighted_auc"]) > 0.7


def test_the_summary_is_in_the_language_asked_for_and_uses_the_code_book(run_study_command, tmp_path):
    (tmp_path / "codes.tsv").write_text("column\tcode\tlabel\noutcome\t0\tsigue\noutcome\t1\tabandona\n")
    coded_frame = simulate_students().assign(outcome=lambda frame: frame["outcome"].cat.codes)
    text = run_study_command(
        coded_frame, "--outcome=outcome", "--learner=C4.5", "--codebook", tmp_path / "codes.tsv", "--language=es"
    ).out
    assert all(phrase in text for phrase in ("Con estudiantes que no había visto", "abandona", "C4.5 clásico"))


def test_a_leak_is_named_on_standard_error_until_it_is_put_back(run_study_command):
    frame = simulate_students().rename(columns={"school": "current status"})
    output = run_study_command(frame, "--outcome=outcome", "--json")
    assert "“current status” was left out" in output.err
    assert "current status" not in json.loads(output.out)["attributes"]
    assert (
        "current status"
        in json.loads(run_study_command(frame, "--outcome=outcome", "--json", "--put-back=current status").out)[
            "chosen"
        ]
    )


def test_the_report_is_written_with_no_database(run_study_command, tmp_path):
    run_study_command(
        simulate_students(60)[["grade", "outcome"]], "--outcome=outcome", "--pdf", tmp_path / "report.pdf"
    )
    assert "Weighted AUC" in extract_pdf_text((tmp_path / "report.pdf").read_bytes())


def test_bad_input_ends_with_one_sentence(run_study_command):
    with pytest.raises(SystemExit) as exception_info:
        run_study_command(simulate_students(), "--outcome=fate")
    assert exception_info.value.code.startswith("The table has no column “fate”; choose the outcome from student, sex")
