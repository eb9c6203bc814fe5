"""The questions that a study can answer, and their parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import ceil
from typing import Annotated

from engine.core import Key
from engine.messages import InputError
from engine.records.milestones import Milestone, MilestoneFinder

# Limited because a student's enrolments are stored as a 64-bit mask.
MAX_HORIZON_TERMS = 60


class Topic(StrEnum):
    """The outcome that a question asks about. Each member has an entry in `TOPIC_DEFINITIONS`.

    Attributes
    ----------
    CONTINUES
        Whether the student has graduated by the horizon or is enrolled in its last year.
    GRADUATION
        The time to the first degree.
    YEAR_1, YEAR_2, YEAR_3
        The time to pass every required course of the plan's first one, two or three years.
    """

    CONTINUES = "continues"
    GRADUATION = "graduation"
    YEAR_1 = "year-1"
    YEAR_2 = "year-2"
    YEAR_3 = "year-3"

    @property
    def class_names(self) -> list[str]:
        """The outcome's class labels, with the positive class first."""
        has_milestone = TOPIC_DEFINITIONS[self].find_milestone is not None
        return ["not-finished", "late", "on-time"] if has_milestone else ["leaves", "continues"]


@dataclass(frozen=True)
class TopicDefinition:
    """How the outcome of a question is computed. Terms are counted from entry.

    compute_nominal_term: `(terms_per_year, plan_terms)` to the last term that is on time by default.
    compute_horizon:      `(terms_per_year, nominal_term, checkpoint)` to the default horizon.
    find_milestone:       returns the term in which each student reached the milestone, or raises `InputError` if
                          the exports cannot determine it. None for `Topic.CONTINUES`, which measures enrolment.
    """

    compute_nominal_term: Callable[[int, int], int]
    compute_horizon: Callable[[int, int, int], int]
    find_milestone: Callable[[MilestoneFinder], Milestone] | None


def _build_year_definition(plan_year: int) -> TopicDefinition:
    """Return the definition of the time to pass the first `plan_year` years of the plan."""
    return TopicDefinition(
        compute_nominal_term=lambda terms_per_year, plan_terms: plan_year * terms_per_year,
        compute_horizon=lambda terms_per_year, nominal_term, checkpoint: max(
            ceil(1.5 * nominal_term), nominal_term + terms_per_year
        ),
        find_milestone=lambda milestone_finder: milestone_finder.find_milestone(plan_year),
    )


TOPIC_DEFINITIONS = {
    Topic.CONTINUES: TopicDefinition(
        compute_nominal_term=lambda terms_per_year, plan_terms: 0,
        compute_horizon=lambda terms_per_year, nominal_term, checkpoint: checkpoint + 2 * terms_per_year,
        find_milestone=None,
    ),
    Topic.GRADUATION: TopicDefinition(
        compute_nominal_term=lambda terms_per_year, plan_terms: plan_terms,
        compute_horizon=lambda terms_per_year, nominal_term, checkpoint: ceil(1.5 * nominal_term),
        find_milestone=lambda milestone_finder: milestone_finder.find_milestone(plan_year=None),
    ),
    Topic.YEAR_1: _build_year_definition(1),
    Topic.YEAR_2: _build_year_definition(2),
    Topic.YEAR_3: _build_year_definition(3),
}


@dataclass(frozen=True)
class Question:
    """The outcome to predict and the moment of the prediction. Terms are counted from entry, which is term 1.

    Parameters
    ----------
    topic : Topic
        The outcome.
    checkpoint : int, default=0
        The last term whose records the attributes may use. 0 is admission.
    horizon : int, optional
        The last term that counts toward the outcome. The default depends on `topic`.
    on_time : int, optional
        The last term in which reaching the milestone is on time. Defaults to the nominal term. Ignored for
        `Topic.CONTINUES`.
    finished_only : bool, default=False
        Whether to exclude students who did not reach the milestone by the horizon. Ignored for `Topic.CONTINUES`.
    format : int, default=1
        The version of the stored format.
    """

    topic: Annotated[Topic, Key("topic")]
    checkpoint: Annotated[int, Key("checkpoint")] = 0
    horizon: Annotated[int | None, Key("horizon")] = None
    on_time: Annotated[int | None, Key("on_time")] = None
    finished_only: Annotated[bool, Key("finished_only")] = False
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class OutcomeBands:
    """The last relative terms of the "on-time" and "late" classes. `on_time` is 0 for `Topic.CONTINUES`."""

    on_time: int
    horizon: int


def resolve_outcome_bands(question: Question, terms_per_year: int, plan_terms: int) -> OutcomeBands:
    """Return the bands of `question`, with defaults for those that it leaves unset.

    Raise `InputError` unless `0 <= checkpoint < horizon <= MAX_HORIZON_TERMS` and, for a topic with a milestone, `1 <=
    on_time <= horizon`.
    """
    definition = TOPIC_DEFINITIONS[question.topic]
    on_time = nominal_term = definition.compute_nominal_term(terms_per_year, plan_terms)
    default_horizon = definition.compute_horizon(terms_per_year, nominal_term, question.checkpoint)
    if definition.find_milestone:
        on_time = nominal_term if question.on_time is None else question.on_time
        if on_time < 1:
            raise InputError("records.not_positive")
        default_horizon = max(default_horizon, on_time)
    horizon = default_horizon if question.horizon is None else question.horizon
    if not 0 <= question.checkpoint < horizon:
        raise InputError("records.checkpoint_past_horizon", checkpoint=question.checkpoint, horizon=horizon)
    if horizon > MAX_HORIZON_TERMS:
        raise InputError("records.horizon_too_long", most=MAX_HORIZON_TERMS)
    if horizon < on_time:
        raise InputError("records.horizon_before_nominal", horizon=horizon, nominal=on_time)
    return OutcomeBands(on_time, horizon)
