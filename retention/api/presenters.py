"""Builders of the API's response bodies. They use the same computations as the web pages."""

import pandas as pd

from engine.advising import CourseAdvice
from engine.messages import InputError
from engine.tables import MAX_TABLE_COLUMN_COUNT
from retention.advising.selectors import find_trained_adviser, load_counsellor
from retention.api.schemas import (
    Advice,
    AdviceRequest,
    AdvisedCourse,
    Attribute,
    Classification,
    ClassificationRequest,
    Classifications,
    Note,
    Reason,
    StudyDetail,
    SuggestionRequest,
)
from retention.core.messages import format_message
from retention.programmes.models import Programme
from retention.studies.classification import build_student_prediction, classify_students, get_input_schema
from retention.studies.models import Study
from retention.studies.selectors import load_study_context


def build_advice_response(programme: Programme, payload: AdviceRequest | SuggestionRequest) -> Advice:
    """Return advice on the requested courses, or on a suggested set if `payload` is a `SuggestionRequest`.

    Raise `InputError` if `programme` has no trained adviser, or if the student or a course is unknown.
    """
    if (adviser := find_trained_adviser(programme)) is None:
        raise InputError("api.no_adviser")
    counsellor = load_counsellor(adviser)
    progress = counsellor.position(payload.student)
    if isinstance(payload, AdviceRequest):
        course_codes = payload.courses
    else:
        course_codes = counsellor.suggest(progress, payload.load or counsellor.offerings.median_load)
    advice = counsellor.advise(progress, course_codes, cost=payload.cost or adviser.cost)
    return Advice(
        term=advice.term,
        credits=advice.credits,
        expected_credits=round(advice.expected_credits, 2),
        courses=[_serialize_course_advice(course) for course in advice.courses],
    )


def _serialize_course_advice(course_advice: CourseAdvice) -> AdvisedCourse:
    return AdvisedCourse(
        course=course_advice.course,
        name=course_advice.name,
        credits=course_advice.credits,
        chance=round(course_advice.chance, 4),
        outlook=course_advice.outlook,
        expected_grade=course_advice.expected_grade and round(course_advice.expected_grade, 2),
        reasons=[
            Reason(code=reason.text.code, text=format_message(reason.text), effect=reason.effect)
            for reason in course_advice.reasons
        ],
        warnings=[Note(code=warning.code, text=format_message(warning)) for warning in course_advice.warnings],
    )


def build_study_detail_response(study: Study) -> StudyDetail:
    """Return the classes of `study` and the input columns that its tree requires."""
    study_context = load_study_context(study)
    attributes = [
        Attribute(
            key=column_spec.name,
            name=study_context.labels.format_column(column_spec.name),
            kind=column_spec.kind,
            categories=column_spec.categories,
        )
        for column_spec in get_input_schema(study_context).required_columns
    ]
    return StudyDetail(
        id=study.pk,
        name=study_context.name,
        outcome=study_context.outcome_label,
        classes=study_context.result.classes,
        attributes=attributes,
    )


def build_classification_response(study: Study, payload: ClassificationRequest) -> Classifications:
    """Classify `payload.students` with the tree of `study`.

    Raise `InputError` if they have more than `MAX_TABLE_COLUMN_COUNT` distinct keys, or if a value of a number or date
    column cannot be parsed.
    """
    study_context = load_study_context(study)
    if len({key for student in payload.students for key in student}) > MAX_TABLE_COLUMN_COUNT:
        raise InputError("api.too_many_attributes", limit=MAX_TABLE_COLUMN_COUNT)
    classified_students = classify_students(study_context, pd.DataFrame(payload.students))
    mismatch = classified_students.mismatch
    if mismatch.invalid_values:
        invalid_entry = mismatch.invalid_values[0]
        raise InputError("api.bad_value", attribute=invalid_entry.column, values=invalid_entry.values)
    predictions = (
        build_student_prediction(study_context, classified_students, row_index)
        for row_index in range(len(payload.students))
    )
    classifications = [
        Classification(
            predicted=prediction.predicted_class,
            label=prediction.predicted_label,
            probabilities=dict(zip(study_context.result.classes, prediction.probabilities, strict=True)),
            reasons=prediction.clauses,
            notes=prediction.notes,
        )
        for prediction in predictions
    ]
    unseen_categories = {column_values.column: column_values.values for column_values in mismatch.unseen_categories}
    return Classifications(
        students=classifications,
        absent=mismatch.missing_columns,
        ignored=mismatch.extra_columns,
        unseen=unseen_categories,
    )
