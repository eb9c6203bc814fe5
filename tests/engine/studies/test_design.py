import numpy as np
import pandas as pd
import pytest

from engine.core.labels import ColumnLabel
from engine.evaluation.validation import Validation
from engine.messages import InputError, build_message
from engine.studies.columns import rank_cohorts
from engine.studies.design import build_study_design
from engine.studies.outcome import order_classes, propose_outcome_column
from engine.studies.settings import SearchSettings, Settings
from engine.tables.profiles import profile_table
from engine.tables.steps import Bin, Filter
from retention.core.messages import format_message
from tests.studies.factories import simulate_students

TABLE = simulate_students()
SINGLE_LEAVER_OUTCOMES = ["leaves"] + ["continues"] * 239


@pytest.mark.parametrize(
    ("table", "settings", "expected_text"),
    [
        (TABLE, Settings("fate"), "no column “fate”"),
        (TABLE, Settings("student"), "identifies students"),
        (TABLE, Settings("noise"), "group it into ranges"),
        (TABLE.assign(outcome="leaves"), Settings("outcome"), "only one class"),
        (TABLE.assign(outcome=SINGLE_LEAVER_OUTCOMES), Settings("outcome"), "only one class has more than one student"),
        (TABLE.assign(outcome=pd.Timestamp("2020-01-01")), Settings("outcome"), "holds dates"),
        (TABLE.assign(outcome=[f"c{n % 60}" for n in range(240)]), Settings("outcome"), "has 60 classes"),
        (TABLE.head(9), Settings("outcome"), "Too few rows"),
        (TABLE.assign(student=["a", "b", "c", "d", "e"] * 48), Settings("outcome"), "too few different students"),
        (TABLE[["student", "outcome"]], Settings("outcome"), "No attribute is left"),
        (TABLE, Settings("outcome", left_out=["sexx"]), "no column called sexx"),
        (TABLE, Settings("outcome", learner="oracle"), "no learner called “oracle”"),
        (TABLE, Settings("outcome", seed=-1), "seed cannot be -1"),
        (TABLE, Settings("outcome", validation=Validation(folds=1)), "folds cannot be 1"),
        (TABLE.drop(columns="cohort"), Settings("outcome", validation=Validation("cohorts")), "at least two cohorts"),
        (TABLE, Settings("outcome", search=SearchSettings(scoring="recall", recall_class="x")), "no class “x”"),
        (
            TABLE.assign(**{f"x{n}": TABLE["noise"] for n in range(40)}),
            Settings("outcome", search=SearchSettings("exhaustive")),
            "or iterate over fewer attributes",
        ),
    ],
)
def test_an_impossible_study_is_refused_with_its_cause(table, settings, expected_text):
    with pytest.raises(InputError) as error_info:
        build_study_design(table, settings)
    assert expected_text in format_message(error_info.value.message)


def test_identifiers_and_leaking_columns_are_excluded():
    table = TABLE.assign(**{"Fecha de graduación": TABLE["noise"], "x": TABLE["outcome"].cat.codes * 1.0})
    design = build_study_design(table, Settings("outcome"))
    assert [exclusion.column for exclusion in design.excluded_columns] == [
        "student",
        "cohort",
        "Fecha de graduación",
        "x",
    ]
    restored_design = build_study_design(table, Settings("outcome", put_back=["x", "student"]))
    assert set(restored_design.attribute_names) - set(design.attribute_names) == {"x"}


def test_a_derived_attribute_is_not_taken_for_a_leak_however_well_it_predicts():
    table = TABLE.assign(passed=TABLE["outcome"].cat.codes * 1.0)
    labels = [ColumnLabel("passed", build_message("core.text", text="Passed"))]
    assert "passed" in build_study_design(table, Settings("outcome"), labels=labels).attribute_names


def test_a_column_from_which_the_outcome_is_made_is_not_an_attribute():
    design = build_study_design(TABLE.drop(columns="outcome"), Settings("grade"), [Bin("grade", "given", cuts=[7])])
    assert len(design.classes) == 2
    assert "grade" not in design.attribute_names


def test_rows_are_filtered_once_and_every_row_left_out_is_counted():
    table = TABLE.assign(outcome=TABLE["outcome"].mask(TABLE.index < 20))
    steps = [Filter("grade", "between", low=5), Bin("noise", count=3)]
    design = build_study_design(table, Settings("outcome"), steps)
    is_low_grade = table["grade"] < 5
    assert [exclusion.count for exclusion in design.excluded_rows] == [
        is_low_grade.sum(),
        (~is_low_grade & table["outcome"].isna()).sum(),
    ]
    assert len(design.table) + sum(exclusion.count for exclusion in design.excluded_rows) == 240


def test_the_rows_of_one_student_are_held_out_together():
    design = build_study_design(pd.concat([TABLE, TABLE], ignore_index=True), Settings("outcome"))
    for train, test in design.folds:
        assert not set(design.table["student"].iloc[train]) & set(design.table["student"].iloc[test])


def test_later_cohorts_are_scored_by_a_tree_of_the_earlier_ones():
    design = build_study_design(TABLE, Settings("outcome"))
    assert set(TABLE["cohort"].iloc[design.later_cohort_fold.test]) == {"2017-1"}
    assert "2017-1" not in set(TABLE["cohort"].iloc[design.training_sets[-1]])


def test_a_cohort_found_by_its_header_is_no_attribute_until_it_is_put_back():
    table = TABLE.rename(columns={"noise": "rank in cohort", "cohort": "Cohorte de ingreso"})
    design = build_study_design(table, Settings("outcome"))
    assert (design.cohorts.name, design.attribute_names[2:]) == (
        "Cohorte de ingreso",
        ["grade", "failed", "rank in cohort"],
    )
    assert (
        "Cohorte de ingreso"
        in build_study_design(table, Settings("outcome", put_back=["Cohorte de ingreso"])).attribute_names
    )


def test_cohorts_are_ordered_by_time_however_they_are_written():
    ranks = rank_cohorts(pd.Series(["II-2015", "I-2016", "I-2015", "none", "2015-1"], dtype="category"))
    np.testing.assert_array_equal(ranks, [1, 2, 0, np.nan, 0])


@pytest.mark.parametrize(
    ("outcome", "classes", "expected_class"),
    [
        ("Target", ["Dropout", "Enrolled", "Graduate"], "Dropout"),
        ("resultado", ["continúa", "deserta"], "deserta"),
        ("graduado", ["no", "sí"], "no"),
        ("desertó", ["0", "1"], "1"),
        ("outcome", ["late", "not-finished", "on-time"], "not-finished"),
    ],
)
def test_the_positive_class_comes_first(outcome, classes, expected_class):
    assert order_classes(classes, [50] * len(classes), outcome)[0] == expected_class


@pytest.mark.parametrize("header", ["outcome", "Situación", "v9"])
def test_the_outcome_is_proposed_by_name_or_classes_in_any_position(header):
    table = TABLE[["outcome", "student", "grade", "sex", "school"]].rename(columns={"outcome": header})
    assert propose_outcome_column(profile_table(table), len(table)) == header


def test_with_no_hint_the_last_possible_column_is_proposed():
    assert propose_outcome_column(profile_table(TABLE[["sex", "school", "noise"]]), 240) == "school"
    assert propose_outcome_column(profile_table(TABLE[["student", "noise"]]), 240) is None


def test_an_outcome_header_outweighs_a_severe_category_in_another_column():
    table = pd.DataFrame({"egresado": ["A", "B"] * 10, "standing": ["Good", "Dismissal"] * 10}).astype("category")
    assert propose_outcome_column(profile_table(table), 20) == "egresado"
