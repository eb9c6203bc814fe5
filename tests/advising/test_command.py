import argparse
import json

import pytest

from engine.messages import InputError
from retention.cli import backtest
from tests.engine.advising import factories
from tests.shared_data import SHARED_DIRECTORY, needs_shared


def run_backtest_command(capsys, files, *arguments):
    parser = argparse.ArgumentParser()
    backtest.add_arguments(parser)
    backtest.run(parser.parse_args([*(f"--{kind}={path}" for kind, path in files.items()), *arguments]))
    return capsys.readouterr()


def test_the_command_prints_the_last_term_and_the_data_warnings(tmp_path, capsys):
    output = run_backtest_command(capsys, factories.write_export_files(tmp_path), "--pass-mark=6", "--method=c45")
    assert (
        f"tested on {factories.get_c45_backtest().last_term_scores.enrolment_count} enrolments of 2021-2" in output.out
    )
    assert "TH9" in output.err


def test_an_export_without_courses_raises_no_courses(tmp_path, capsys):
    files = factories.write_export_files(
        tmp_path, academic=factories.simulate_grades().drop(columns="course"), plan=None, prerequisites=None
    )
    with pytest.raises(InputError, match="no_courses"):
        run_backtest_command(capsys, files, "--pass-mark=6")


@needs_shared
def test_the_default_model_reaches_an_auc_of_088_on_real_grades(capsys):
    file_stems = {"academic": "grades", "plan": "plan", "prerequisites": "prerequisites"}
    files = {kind: SHARED_DIRECTORY / "data" / "courses" / f"{stem}.tsv" for kind, stem in file_stems.items()}
    scores = json.loads(run_backtest_command(capsys, files, "--pass-mark=5", "--json").out)
    assert (scores["term"], scores["rows"]) == ("2012-2", 1782)
    assert scores["auc"] >= 0.88
    assert scores["accuracy"] > scores["baseline"]
