"""Select the students of a study, count the exclusions, and compute each student's outcome class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from engine.core import Key
from engine.messages import InputError, Message, build_message
from engine.records.calendar import NEVER
from engine.records.histories import StudentHistories
from engine.records.questions import OutcomeBands, Question, Topic, resolve_outcome_bands


@dataclass(frozen=True)
class Count:
    """The number of students with `value`, such as a class, term, programme or exclusion reason."""

    value: Annotated[str, Key("value")]
    count: Annotated[int, Key("count")]


@dataclass(frozen=True)
class StudentOutcomes:
    """The outcomes of one question. Every NumPy array has one item per student.

    Attributes
    ----------
    class_indices : ndarray
        The index in `question.topic.class_names`, or -1 for a student outside the study.
    is_current : ndarray
        Whether the student is too recent to label, still enrolled and short of the milestone.
    funnel : list of Count
        The excluded students, each counted under the first reason that applies.
    student_counts_by_duration : list of int
        The study's students by milestone term, from term 1; for Continues, by last enrolled term.
    programme_change_count : int
        The students of the positive class who moved to another programme by the horizon.
    """

    question: Question
    bands: OutcomeBands
    class_indices: np.ndarray
    is_current: np.ndarray
    funnel: list[Count]
    student_counts_by_duration: list[int]
    programme_change_count: int
    notes: list[Message]

    @cached_property
    def is_in_study(self) -> np.ndarray:
        return self.class_indices >= 0

    @cached_property
    def class_labels(self) -> np.ndarray:
        """The class name of each student, or "" for a student outside the study."""
        return np.array([*self.question.topic.class_names, ""])[self.class_indices]

    @cached_property
    def class_counts(self) -> list[Count]:
        return [
            Count(class_name, int((self.class_indices == class_index).sum()))
            for class_index, class_name in enumerate(self.question.topic.class_names)
        ]


def compute_outcomes(histories: StudentHistories, question: Question) -> StudentOutcomes:
    """Return the outcomes of `question`, even if no student qualifies for the study.

    Raise `InputError` if its bands are invalid or the records cannot determine the milestone that it needs.
    """
    programme_summary, students, checkpoint = histories.programme_summary, histories.students, question.checkpoint
    milestone_topic = Topic.GRADUATION if question.topic == Topic.CONTINUES else question.topic
    bands = resolve_outcome_bands(question, programme_summary.terms_per_year, programme_summary.plan_terms)
    _require_milestone(histories, question.topic, milestone_topic, bands)
    milestone_terms = (
        students[milestone_topic].to_numpy() if milestone_topic in students else np.full(len(students), NEVER)
    )
    on_time_limits, horizons = _compute_student_bands(histories, question, bands)

    if question.topic == Topic.CONTINUES:
        is_enrolled_in_last_year = histories.is_enrolled_between(
            max(bands.horizon - programme_summary.terms_per_year, checkpoint) + 1, bands.horizon
        )
        class_indices = ((milestone_terms <= horizons) | is_enrolled_in_last_year).astype(np.int8)
    else:
        class_indices = (milestone_terms <= horizons).astype(np.int8) + (milestone_terms <= on_time_limits)

    is_enrolled_at_checkpoint = histories.is_enrolled_between(checkpoint, checkpoint) | (checkpoint == 0)
    exclusion_masks = _build_cohort_exclusion_masks(histories, question, milestone_topic, horizons) | {
        "not_enrolled": ~is_enrolled_at_checkpoint,
        "already_reached": milestone_terms <= checkpoint,
        "unfinished": (milestone_terms > horizons) & (question.finished_only and question.topic != Topic.CONTINUES),
    }
    is_in_study, funnel = _apply_exclusions(exclusion_masks)
    is_trackable = (students["left_out"] == "") | (students["left_out"] == "no_record") & (checkpoint == 0)
    is_awaiting_outcome = (
        (students["observed"] < horizons)
        & (students["observed"].clip(lower=0) >= checkpoint)
        & is_enrolled_at_checkpoint
    )
    has_finished = np.minimum(milestone_terms, students.get(Topic.GRADUATION, NEVER)) < NEVER
    is_positive = is_in_study & (class_indices == 0)
    return StudentOutcomes(
        question=question,
        bands=bands,
        class_indices=np.where(is_in_study, class_indices, -1),
        is_current=(is_trackable & students["is_current"] & is_awaiting_outcome & ~has_finished).to_numpy(),
        funnel=funnel,
        student_counts_by_duration=_count_students_by_duration(
            histories, question, milestone_terms, is_in_study & (milestone_terms <= horizons), is_in_study, bands
        ),
        programme_change_count=int((is_positive & (students["moved"] <= horizons)).sum()),
        notes=_build_outcome_notes(histories, question, milestone_topic, funnel),
    )


def require_study_students(outcomes: StudentOutcomes) -> None:
    """Raise `InputError` with the exclusion reasons if no student is in the study."""
    if not outcomes.is_in_study.any():
        for note in outcomes.notes:
            if note.code == "records.other_plan":
                raise InputError(note.code, **note.params)
        reasons = [describe_exclusion(exclusion_count) for exclusion_count in outcomes.funnel]
        raise InputError("records.nobody_to_study", horizon=outcomes.bands.horizon, reasons=reasons)


def describe_outcome_classes(outcomes: StudentOutcomes) -> Message:
    if outcomes.question.topic == Topic.CONTINUES:
        return build_message("records.continues_means", horizon=outcomes.bands.horizon)
    return build_message("records.bands_mean", on_time=outcomes.bands.on_time, horizon=outcomes.bands.horizon)


def describe_exclusion(exclusion_count: Count) -> Message:
    return build_message(
        "records.left_out", count=exclusion_count.count, reason=build_message(f"records.out_{exclusion_count.value}")
    )


def _require_milestone(histories: StudentHistories, topic: Topic, milestone_topic: Topic, bands: OutcomeBands) -> None:
    """Raise `InputError` if `topic` needs a milestone that is unavailable.

    Continues does not need graduation data while its horizon is shorter than the plan.
    """
    programme_summary = histories.programme_summary
    for unavailable_rule in programme_summary.unavailable_milestones:
        if unavailable_rule.topic == topic or (
            unavailable_rule.topic == milestone_topic and unavailable_rule.description.code != "records.needs_degrees"
        ):
            raise InputError(unavailable_rule.description.code, **unavailable_rule.description.params)
        if unavailable_rule.topic == milestone_topic and bands.horizon >= programme_summary.plan_terms:
            raise InputError("records.graduates_look_gone", horizon=bands.horizon, length=programme_summary.plan_terms)


def _compute_student_bands(
    histories: StudentHistories, question: Question, bands: OutcomeBands
) -> tuple[np.ndarray, np.ndarray]:
    """Return each student's on-time limit and horizon.

    For graduation they follow the length of the student's own plan, unless `question` sets either band.
    """
    plan_lengths = histories.students["length"].to_numpy()
    on_time_limits, horizons = np.full(len(plan_lengths), bands.on_time), np.full(len(plan_lengths), bands.horizon)
    if question.topic == Topic.GRADUATION and question.on_time is None and question.horizon is None:
        return plan_lengths, np.ceil(1.5 * plan_lengths).astype(int)
    return on_time_limits, horizons


def _build_cohort_exclusion_masks(
    histories: StudentHistories, question: Question, milestone_topic: Topic, horizons: np.ndarray
) -> dict[str, np.ndarray]:
    """Return a student mask for each exclusion reason that is independent of the student's outcome."""
    students = histories.students
    exclusion_masks = {
        reason: students["left_out"] == reason for reason in students["left_out"].cat.categories if reason
    }
    # Continues needs graduation data only if its horizon exceeds the plan's length.
    needs_milestone = (question.topic != Topic.CONTINUES) | (horizons > students["length"])
    exclusion_masks |= {
        "too_recent": students["observed"] < horizons,
        "gap": students["gap"] <= horizons,
        "degrees_unrecorded": (students["degrees_seen"] < horizons)
        & needs_milestone
        & (milestone_topic == Topic.GRADUATION),
        "other_plan": needs_milestone & students.get(f"misfit {milestone_topic}", False),
    }
    return {reason: np.asarray(mask) for reason, mask in exclusion_masks.items()}


def _apply_exclusions(exclusion_masks: dict[str, np.ndarray]) -> tuple[np.ndarray, list[Count]]:
    """Return the mask of students to whom no reason applies, and the others' counts by first reason."""
    is_included, funnel = np.ones(len(exclusion_masks["too_recent"]), dtype=bool), []
    for reason, exclusion_mask in exclusion_masks.items():
        if excluded_count := int((is_included & exclusion_mask).sum()):
            funnel.append(Count(reason, excluded_count))
        is_included &= ~exclusion_mask
    return is_included, funnel


def _count_students_by_duration(
    histories: StudentHistories,
    question: Question,
    milestone_terms: np.ndarray,
    has_finished: np.ndarray,
    is_in_study: np.ndarray,
    bands: OutcomeBands,
) -> list[int]:
    """Return `StudentOutcomes.student_counts_by_duration`. For Continues, graduates are counted at the horizon."""
    if question.topic != Topic.CONTINUES:
        return np.bincount(milestone_terms[has_finished], minlength=bands.horizon + 1)[1:].tolist()
    persistence_masks = [
        is_in_study & (has_finished | histories.is_enrolled_between(term, bands.horizon))
        for term in range(2, bands.horizon + 1)
    ]
    return (-np.diff([is_in_study.sum(), *(mask.sum() for mask in persistence_masks), 0])).tolist()


def _build_outcome_notes(
    histories: StudentHistories, question: Question, milestone_topic: Topic, funnel: list[Count]
) -> list[Message]:
    programme_summary, notes = histories.programme_summary, []
    if rule := programme_summary.find_milestone_rule(milestone_topic):
        notes.append(
            build_message(
                "records.milestone",
                milestone=build_message(f"records.milestone_{milestone_topic}"),
                rule=rule.description,
            )
        )
        if any(exclusion_count.value == "other_plan" for exclusion_count in funnel):
            notes.append(build_message("records.other_plan", courses=rule.untaken_courses))
    if question.topic == Topic.GRADUATION and programme_summary.is_plan_length_inferred and question.on_time is None:
        notes.append(build_message("records.length_guessed", terms=programme_summary.plan_terms))
    return notes
