from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine import C45
from engine.messages import InputError
from engine.scoring import classifying
from engine.scoring.classifying import classify, vocabulary_of
from engine.scoring.matching import ColumnValues
from engine.scoring.reasons import reason_for
from engine.studies.results import StudyModel
from engine.tables.codebook import Codebook, CodebookEntry
from engine.tables.preparing import apply_steps, fit_steps
from engine.tables.steps import Age, Fill
from tests.studies.explorer.factories import fit_district_tree, simulate_district_students


@cache
def build_school_model():
    """Return a model and its input schema. Only the public-school students born before 2000 leave."""
    birth_dates = pd.to_datetime(["1990-05-01", "2003-05-01", "2002-05-01"] * 40)
    frame = pd.DataFrame({"id": list(map(str, range(120))), "born": birth_dates})
    frame["Tipo de colegio"] = pd.Categorical(["Público", "Privado"] * 60, ["Público", "Privado", "Técnico"])
    frame.attrs["identifiers"] = ["id"]
    is_leaver = (frame["born"].dt.year < 2000) & (frame["Tipo de colegio"] == "Público")
    steps = fit_steps([Age("born", "age", at_date="2020-01-01"), Fill("age", typical=True)], frame)
    tree = C45().fit(apply_steps(steps, frame).drop(columns="born"), np.where(is_leaver, "leaves", "stays")).tree_
    model = StudyModel("outcome", steps, ["age", "Tipo de colegio"], tree)
    codebook = Codebook([CodebookEntry("Tipo de colegio", "1", "Público")])
    return model, vocabulary_of(model, frame, codebook, {"Date of birth": "born"})


def classify_rows(*students):
    return classify(*build_school_model(), pd.DataFrame(students))


def test_the_required_columns_are_the_inputs_of_the_preparation_steps():
    assert [spec.name for spec in build_school_model()[1].required_columns] == ["born", "Tipo de colegio"]


@pytest.mark.parametrize("school", ["Público", "PUBLICO", " publico ", "1", 1, 1.0])
@pytest.mark.parametrize("headers", [("born", "Tipo de colegio"), ("date_of_birth", "TIPO_DE_COLEGIO")])
def test_columns_match_by_name_and_categories_by_label_or_code(school, headers):
    classification = classify_rows(dict(zip(headers, ["25/12/1991", school], strict=True)))
    assert classification.probabilities.tolist() == [[1, 0]]
    assert not (
        classification.mismatch.missing_columns
        or classification.mismatch.unseen_categories
        or classification.mismatch.extra_columns
    )


def test_the_mismatch_lists_missing_and_extra_columns_and_invalid_and_unseen_values():
    classification = classify_rows({"born": "soon", "colour": "red"}, {"born": "1990-01-01", "colour": "red"})
    assert (classification.mismatch.missing_columns, classification.mismatch.extra_columns) == (
        ["Tipo de colegio"],
        ["colour"],
    )
    assert classification.mismatch.invalid_values == [ColumnValues("born", ["soon"])]
    assert classify_rows({"Tipo de colegio": "Home"}).mismatch.unseen_categories == [
        ColumnValues("Tipo de colegio", ["Home"])
    ]


def test_a_missing_or_unseen_value_averages_the_branches_and_adds_no_condition():
    classification = classify_rows({"born": "1990-01-01"}, {"born": "1990-01-01", "Tipo de colegio": "Home"})
    assert classification.probabilities.tolist() == [[0.5, 0.5]] * 2
    missing_reason, unseen_reason = reason_for(classification, 0), reason_for(classification, 1)
    assert (missing_reason.blank, unseen_reason.unseen) == (["Tipo de colegio"], {"Tipo de colegio": "Home"})
    assert [condition.attribute for condition in missing_reason.conditions] == ["age"]


def test_a_reason_names_the_students_own_category_and_not_the_whole_branch():
    frame = simulate_district_students(missing_fraction=0)
    model = StudyModel("outcome", [], list(frame), fit_district_tree("readable"))
    classification = classify(model, vocabulary_of(model, frame), frame)
    categories_by_row = {
        row: condition.categories
        for row in range(40)
        for condition in reason_for(classification, row).conditions
        if condition.categories
    }
    assert categories_by_row
    assert categories_by_row == {row: [frame["district"][row]] for row in categories_by_row}


def test_an_empty_branch_predicts_as_its_parent():
    classification = classify_rows({"born": "1990-01-01", "Tipo de colegio": "Técnico"})
    reason = reason_for(classification, 0)
    assert reason.is_empty_branch
    assert classification.model.tree.sizes[reason.node] == 40


def test_a_table_with_none_of_the_columns_is_refused():
    with pytest.raises(InputError, match=r"scoring\.no_columns"):
        classify_rows({"colour": "red"})


def test_identifiers_are_kept_whether_or_not_the_study_had_them():
    classification = classify_rows(*({"ID": f"00{n}", "Nombre": f"Name {n}", "born": "1990-01-01"} for n in range(3)))
    assert classification.table.attrs["identifiers"] == ["id", "Nombre"]
    assert classification.table["id"].tolist() == ["000", "001", "002"]


def test_batching_and_serialization_preserve_predictions(monkeypatch):
    tree, frame = fit_district_tree("c45"), simulate_district_students(seed=5, missing_fraction=0.3)
    monkeypatch.setattr(classifying, "_MAX_VISITS_PER_BATCH", 70 * tree.n_nodes)
    assignments = classifying.LeafAssignments.from_bytes(classifying.assign_leaves(tree, frame).to_bytes())
    routes = tree.route(frame)
    assert np.array_equal(assignments.probabilities, tree.predict_proba(frame))
    assert np.array_equal(assignments.leaf, routes.leaf)
    assert np.array_equal(assignments.is_ambiguous.any(axis=1), routes.is_weighted)
