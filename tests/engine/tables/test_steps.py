import numpy as np
import pandas as pd
import pytest

from engine import read_table
from engine.core.serialization import from_json, to_json
from engine.messages import InputError
from engine.tables.alignment import align_table, build_column_specs
from engine.tables.io.containers import read_raw_table
from engine.tables.lookups import build_lookup_step
from engine.tables.preparing import apply_steps, fit_steps, prepare
from engine.tables.profiles import trace_step_effects
from engine.tables.steps import (
    Age,
    Bin,
    CategoryRenaming,
    Drop,
    Fill,
    Filter,
    GroupRare,
    PreparationStep,
    Regroup,
    find_source_columns,
)

TABLE = read_table(
    b"born\tentry\tdistrict\tgrade\n"
    b"2000-01-01\t2018-1\tSur\t5\n2000-01-02\t2018-1\tSur\t7\n1990-06-15\t2019-2\tNorte\t9\n\t2019-2\tEste\t\n"
)
LOOKUP_FILE_CONTENT = "índice;Distrito\n0,5;SUR\n0,9;Norte\n".encode()


def apply_step_to_column(step, column_name):
    column = prepare([step], TABLE)[column_name]
    return column.astype(object).where(column.notna(), None).tolist()


@pytest.mark.parametrize(
    ("step", "name", "expected"),
    [
        (Age("born", "age", at_column="entry"), "age", [18, 17, 28, None]),
        (Age("born", "age", at_date="2020-06-15"), "age", [20, 20, 30, None]),
        (Bin("grade", "given", cuts=[7, 8.5], decimal=","), "grade", ["< 7", "7 – < 8,5", "≥ 8,5", None]),
        (Bin("grade", "width", 2), "grade", ["< 7", "≥ 7", "≥ 7", None]),
        (Regroup("district", [CategoryRenaming("Este", "Norte")]), "district", ["Sur", "Sur", "Norte", "Norte"]),
        (Regroup("grade", [CategoryRenaming("5", "baja")]), "grade", ["baja", "7", "9", None]),
        (GroupRare("district", "Otros", 2), "district", ["Sur", "Sur", "Otros", "Otros"]),
        (Fill("grade", 0), "grade", [5, 7, 9, 0]),
        (Fill("grade", typical=True), "grade", [5, 7, 9, 7]),
        (Filter("grade", "filled"), "grade", [5, 7, 9]),
        (Filter("grade", "between", low=7), "grade", [7, 9]),
        (Filter("born", "between", high="2000-01-01"), "grade", [5, 9]),
        (Filter("district", "not_among", ["sur"]), "district", ["Norte", "Este"]),
    ],
)
def test_each_step_gives_the_expected_column_after_a_json_round_trip(step, name, expected):
    assert apply_step_to_column(from_json(PreparationStep, to_json(step, PreparationStep)), name) == expected


def test_an_outlier_does_not_coarsen_the_bins():
    table = pd.DataFrame({"share": [*np.arange(39) / 40, 1e16]})
    assert fit_steps([Bin("share")], table)[0].cuts == [0.25, 0.5, 0.75]


def test_a_lookup_finds_its_key_and_leaves_unknown_values_empty():
    step = build_lookup_step(TABLE, "district", read_raw_table(LOOKUP_FILE_CONTENT), "ids.csv")
    assert apply_step_to_column(step, "índice") == [0.5, 0.5, 0.9, None]


@pytest.mark.parametrize("header", ["sede", "código"])
def test_a_lookup_is_not_keyed_by_its_row_numbers(header):
    table = read_table(b"sede\n1\n2\n")
    raw_table = read_raw_table(f"fila;{header};zona\n1;2;rural\n2;1;urbana\n".encode())
    step = build_lookup_step(table, "sede", raw_table, "a.csv")
    assert prepare([step], table)["zona"].tolist() == ["urbana", "rural"]


def test_a_lookup_with_conflicting_keys_is_refused():
    with pytest.raises(InputError, match=r"lookup_key_twice .*line=4"):
        build_lookup_step(TABLE, "district", read_raw_table(LOOKUP_FILE_CONTENT + b"0,7;Sur\n"), "ids.csv")


def test_steps_are_fitted_on_training_rows_only():
    fitted_steps = fit_steps([Fill("grade", typical=True), GroupRare("district", "Otros", 2)], TABLE.iloc[:2])
    assert apply_steps(fitted_steps, TABLE.iloc[3:])[["grade", "district"]].to_numpy().tolist() == [[6, "Otros"]]


def test_form_input_gets_the_fitted_steps_except_filters():
    steps = [
        Filter("grade", "between", low=7),
        build_lookup_step(TABLE, "district", read_raw_table(LOOKUP_FILE_CONTENT), "ids.csv"),
    ]
    steps += [Bin("índice", "given", cuts=[0.7]), Drop(["district"])]
    assert find_source_columns(steps, ["índice"]) == ["district"]
    form_frame = align_table(pd.DataFrame({"DISTRICT": ["norte"], "grade": ["5,5"]}), build_column_specs(TABLE)).frame
    assert apply_steps(fit_steps(steps, TABLE), form_frame)[["grade", "índice"]].to_numpy().tolist() == [[5.5, "≥ 0.7"]]


def test_effects_describe_each_step_and_skip_one_whose_column_was_dropped():
    _, (fill_effect, _, skipped_effect) = trace_step_effects([Fill("grade", 0), Drop(["grade"]), Bin("grade")], TABLE)
    assert (
        fill_effect.profile_before.missing_count,
        fill_effect.profile_after.missing_count,
        skipped_effect.is_applied,
    ) == (1, 0, False)
    assert np.isnan(TABLE["grade"][3])
