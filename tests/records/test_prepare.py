import argparse
import json

import pytest

from engine import read_table
from engine.messages import InputError
from retention.cli import prepare
from retention.core.messages import format_message
from tests.records.factories import COHORT_FILES

FILE_ARGUMENTS = [argument for kind, path in COHORT_FILES.items() for argument in (f"--{kind}", path)]


@pytest.fixture
def run_prepare_command(tmp_path):
    def run_command(*arguments):
        parser = argparse.ArgumentParser()
        prepare.add_arguments(parser)
        default_arguments = [
            *FILE_ARGUMENTS,
            "--question",
            "year-1",
            "--checkpoint",
            1,
            "--out",
            tmp_path / "table.tsv",
        ]
        prepare.run(parser.parse_args(map(str, [*default_arguments, *arguments])))
        return read_table(tmp_path / "table.tsv")

    return run_command


def test_the_table_holds_the_student_the_attributes_and_the_outcome(run_prepare_command, tmp_path, capsys):
    (tmp_path / "fees.csv").write_text("colegio,cuota\nPrivado,9\nPúblico,0\n", "utf-8")
    table = run_prepare_command(
        "--pass-mark", "7,0", "--regular-terms", "1,2", "--last-term", "2020-2", "--lookup", tmp_path / "fees.csv"
    )
    assert [table.columns[0], *table.columns[-2:]] == ["student", "cuota", "outcome"]
    assert "cohort" not in table
    assert table["outcome"].value_counts().to_dict() == {"on-time": 3, "late": 3, "not-finished": 3}
    assert "Had already finished by the checkpoint: 1" in capsys.readouterr().out


def test_preparation_steps_are_applied_in_order(run_prepare_command, tmp_path):
    steps = [
        {"step": "filter", "column": "cohort", "test": "among", "values": ["2015-1"]},
        {"step": "regroup", "column": "colegio", "renamings": [{"old": "Técnico", "new": "Público"}]},
        {"step": "drop", "columns": ["average"]},
    ]
    (tmp_path / "steps.json").write_text(json.dumps(steps))
    table = run_prepare_command("--steps", tmp_path / "steps.json")
    assert table["colegio"].value_counts().to_dict() == {"Público": 4, "Privado": 1}
    assert "average" not in table
    (tmp_path / "steps.json").write_text(json.dumps([{"step": "bin", "column": "colegio"}]))
    with pytest.raises(InputError, match="step_does_not_apply"):
        run_prepare_command("--steps", tmp_path / "steps.json")


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--column", "academic.grade=mark"], "there is no column “mark”"),
        (["--column", "academic.mark=nota"], "no role “mark”"),
        (["--column", "grade"], "is not FILE.ROLE=HEADER"),
        (["--column", "scale.grade=nota"], "was not given"),
        (["--column", "academic.term=sigla"], "does not hold terms"),
        (["--column", "admission.student=colegio"], "no student in the column “colegio”"),
        (["--regular-terms", "7,8"], "no terms called 7 and 8"),
        (["--last-term", "soon"], "“soon” is not a term"),
        (["--programme", "Law"], "no programme column"),
        (["--pass-mark", "70"], "No grade reaches"),
        (["--horizon", "1"], "before the horizon"),
        (["--horizon", "30"], "No student can be studied"),
        (["--plan-terms", "0"], "above zero"),
        (["--put-back", "x"], "no column “x”"),
        (["--steps", COHORT_FILES["plan"]], "not a JSON list"),
        (["--out", COHORT_FILES["plan"]], "would be overwritten"),
    ],
)
def test_bad_input_names_its_cause(run_prepare_command, arguments, expected_text):
    with pytest.raises(InputError) as exception_info:
        run_prepare_command(*arguments)
    assert expected_text in format_message(exception_info.value.message)
