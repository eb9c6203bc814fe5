"""No student is labelled before their whole horizon is observed, and no later record changes an attribute."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.records.derived import build_checkpoint_attributes, derive
from engine.records.questions import Question, Topic, resolve_outcome_bands
from tests.engine.records.factories import (
    build_cohort_data,
    build_exports,
    compute_labels_by_student,
    get_complete_cohort_data,
)


def to_term_indices(terms):
    """Convert labels such as "2015-1" to absolute terms. A summer (part 3) has the next regular term's number."""
    return 2 * terms.str[:4].astype(int) + terms.str[5].astype(int) - 1


ENTRY_TERM_BY_STUDENT = to_term_indices(build_exports()["admission"].set_index("carné")["ciclo_ingreso"])


@settings(max_examples=6)
@given(last_term=st.integers(2 * 2018, 2 * 2024), checkpoint=st.integers(0, 3))
def test_a_study_holds_exactly_the_cohorts_whose_horizon_is_observed(last_term, checkpoint):
    files = build_exports()
    files["academic"] = files["academic"][to_term_indices(files["academic"]["ciclo"]) <= last_term]
    files["degrees"] = files["degrees"][to_term_indices(files["degrees"]["ciclo_graduación"]) <= last_term]
    cohort_data = build_cohort_data(files)
    for topic in Topic:
        horizon = resolve_outcome_bands(Question(topic, checkpoint), terms_per_year=2, plan_terms=8).horizon
        complete_labels = compute_labels_by_student(get_complete_cohort_data(), topic, checkpoint)
        assert compute_labels_by_student(cohort_data, topic, checkpoint) == {
            student: complete_labels[student]
            for student in complete_labels
            if ENTRY_TERM_BY_STUDENT[student] + horizon - 1 <= last_term
        }


@settings(max_examples=4)
@given(checkpoint=st.integers(0, 4), seed=st.integers(0, 99), has_plan=st.booleans())
def test_changing_or_deleting_later_records_changes_no_attribute(checkpoint, seed, has_plan):
    files = build_exports("academic", "admission", "degrees", "equivalences", *["plan"] * has_plan)
    academic, rng = files["academic"], np.random.default_rng(seed)
    academic["jornada"] = np.where(to_term_indices(academic["ciclo"]) % 3, "Diurna", "Nocturna")
    expected_attributes = build_checkpoint_attributes(build_cohort_data(files, pass_mark=7), checkpoint).frame

    is_after_checkpoint = (
        to_term_indices(academic["ciclo"]) - academic["carné"].map(ENTRY_TERM_BY_STUDENT) >= checkpoint
    )
    for column in ("sigla", "créditos", "nota", "estado", "jornada"):
        academic.loc[is_after_checkpoint, column] = rng.permutation(
            academic.loc[is_after_checkpoint, column].to_numpy()
        )
    academic["nombre_curso"] = academic["sigla"]
    files["academic"] = academic[~is_after_checkpoint | (rng.random(len(academic)) < 0.6)]
    files["degrees"] = files["degrees"][::2]
    actual_attributes = build_checkpoint_attributes(build_cohort_data(files, pass_mark=7), checkpoint).frame
    pd.testing.assert_frame_equal(
        *(frame.set_index("student").sort_index() for frame in (expected_attributes, actual_attributes))
    )
    assert ("jornada" in expected_attributes) == (checkpoint > 0)


def test_admission_columns_that_were_filled_in_later_are_flagged_whatever_their_name():
    files = build_exports()
    academic, admission = files["academic"], files["admission"]
    admission["x1"] = admission["carné"].map(academic.groupby("carné")["nota"].mean()).round(1)
    admission["x2"] = admission["carné"].map(academic.groupby("carné")["créditos"].sum())
    admission["x3"] = admission["estado_actual"].str[:1]
    derived_table = derive(build_cohort_data(files), Question(Topic.GRADUATION))
    assert {leak.column for leak in derived_table.leaks} == {"estado_actual", "x1", "x2", "x3"}
    assert {"x1", "cohort"} & set(derived_table.build_training_table(restored_columns=["x1"])) == {"x1"}
    assert "x2" not in derived_table.build_training_table([])
