import pandas as pd

from retention.studies.selectors import load_study_context
from tests.studies.factories import build_study_context, create_finished_study, simulate_students


def test_a_loaded_study_equals_the_computed_study(programme_fixture):
    stored_context = load_study_context(create_finished_study(programme_fixture))
    computed_context = build_study_context()
    assert stored_context.result == computed_context.result
    assert stored_context.finished_study.fold_models == computed_context.finished_study.fold_models
    pd.testing.assert_frame_equal(stored_context.finished_study.table, computed_context.finished_study.table)
    for name, values in vars(computed_context.finished_study.held_out).items():
        assert (getattr(stored_context.finished_study.held_out, name) == values).all()


def test_a_study_is_parsed_once_but_shows_its_latest_name(programme_fixture, django_assert_num_queries):
    study = create_finished_study(programme_fixture, current_students=simulate_students(20).drop(columns="outcome"))
    first_context = load_study_context(study)
    assert (
        len(first_context.finished_study.table),
        len(first_context.current_students),
        first_context.cache.get_or_compute("key", lambda: 1),
    ) == (240, 20, 1)
    study.name = "Renamed"
    with django_assert_num_queries(0):
        second_context = load_study_context(study)
        assert second_context.finished_study is first_context.finished_study
        assert (second_context.name, second_context.cache.get_or_compute("key", lambda: 2)) == ("Renamed", 1)


def test_stored_findings_equal_those_computed_without_a_database(programme_fixture):
    assert load_study_context(create_finished_study(programme_fixture)).findings == build_study_context().findings
