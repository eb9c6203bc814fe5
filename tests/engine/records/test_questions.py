"""Properties of every entry of `TOPIC_DEFINITIONS`."""

import pytest

from engine.records.outcomes import compute_outcomes
from engine.records.questions import TOPIC_DEFINITIONS, OutcomeBands, Question, Topic, resolve_outcome_bands
from tests.engine.records.factories import get_complete_cohort_data

MILESTONE_TOPICS = [topic for topic, definition in TOPIC_DEFINITIONS.items() if definition.find_milestone]


def test_every_topic_has_a_definition_and_only_continues_has_no_milestone():
    assert list(TOPIC_DEFINITIONS) == list(Topic)
    assert set(Topic) - set(MILESTONE_TOPICS) == {Topic.CONTINUES}


@pytest.mark.parametrize("topic", MILESTONE_TOPICS)
@pytest.mark.parametrize(("terms_per_year", "plan_terms"), [(1, 4), (2, 9), (3, 12), (4, 16)])
def test_the_default_horizon_is_after_the_nominal_term(topic, terms_per_year, plan_terms):
    bands = resolve_outcome_bands(Question(topic), terms_per_year, plan_terms)
    assert 0 < bands.on_time < bands.horizon


@pytest.mark.parametrize("topic", MILESTONE_TOPICS)
def test_the_default_horizon_extends_to_a_later_on_time_term(topic):
    assert resolve_outcome_bands(Question(topic, on_time=50), 2, 8) == OutcomeBands(on_time=50, horizon=50)


@pytest.mark.parametrize("checkpoint", range(4))
def test_the_horizon_of_continues_is_two_years_after_the_checkpoint(checkpoint):
    assert resolve_outcome_bands(Question(Topic.CONTINUES, checkpoint, on_time=9), 2, 8) == OutcomeBands(
        0, checkpoint + 4
    )


@pytest.mark.parametrize("topic", Topic)
def test_every_class_occurs_in_the_simulated_programme(topic):
    class_counts = compute_outcomes(get_complete_cohort_data().histories, Question(topic)).class_counts
    assert [class_count.value for class_count in class_counts if class_count.count] == topic.class_names
