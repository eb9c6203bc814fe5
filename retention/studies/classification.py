"""Classify students with a finished study and explain each prediction. Used by the pages and by the API."""

from dataclasses import dataclass, replace

import pandas as pd
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from engine.core import ColumnKind
from engine.messages import InputError, ProgressCallback, discard_progress
from engine.scoring import ClassificationReason, ClassifiedStudents, InputSchema, classify, reason_for, vocabulary_of
from engine.studies import NUMBER_DOMAINS
from engine.tables import DEFAULT_READ_OPTIONS, Codebook, CodebookEntry, ReadOptions
from engine.trees import Condition
from retention.core.messages import format_parameter
from retention.studies.context import StudyContext
from retention.studies.presenters.sentences import format_quoted_list
from retention.studies.presenters.tree_text import TreeFormatter, build_tree_formatter
from retention.studies.selectors import get_visible_tree


@dataclass(frozen=True)
class StudentPrediction:
    """The prediction for one student, with its explanation in the active language.

    `predicted_class` is the class's stored value and `predicted_label` its display name. `node` is the node with the
    largest weight in the prediction, and `clauses` are the conditions on its path. `notes` report missing values,
    unseen categories and empty branches.
    """

    predicted_class: str
    predicted_label: str
    probabilities: list[float]
    node: int
    clauses: list[str]
    notes: list[str]


def get_input_schema(study_context: StudyContext) -> InputSchema:
    """Return the cached schema of the columns that the study's model needs in order to classify a student."""
    return study_context.cache.get_or_compute(
        "classification.input_schema", lambda: _build_localized_input_schema(study_context)
    )


def _build_localized_input_schema(study_context: StudyContext) -> InputSchema:
    """Build an input schema that also accepts the labels of derived columns and categories, in every language.

    Downloads contain those labels, and users upload them again.
    """
    recipe, labels = study_context.recipe, study_context.labels
    header_aliases = {}
    codebook_entries = list(recipe.codebook.entries if recipe.codebook else [])
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            for column_label in recipe.labels:
                column = column_label.column
                header_aliases[labels.format_column(column)] = column
                codebook_entries += [
                    CodebookEntry(column, labels.format_value(column, value_label.value), value_label.value)
                    for value_label in column_label.values
                ]
    table = study_context.finished_study.table
    return vocabulary_of(study_context.result.model, table, Codebook(codebook_entries), header_aliases)


def classify_students(
    study_context: StudyContext,
    students: pd.DataFrame,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    progress: ProgressCallback = discard_progress,
    suppress_small_groups: bool = False,
) -> ClassifiedStudents:
    """Classify the rows of `students`, with the pooled tree if `suppress_small_groups` is True.

    Raise `InputError` if the cells cannot be parsed with `options` or if none of the required columns is present.
    """
    model = replace(study_context.result.model, tree=get_visible_tree(study_context, suppress_small_groups).tree)
    try:
        return classify(model, get_input_schema(study_context), students, options, progress)
    except InputError as error:
        if error.message.code == "scoring.no_columns":
            error.message.params["columns"] = [
                study_context.labels.format_column(name) for name in error.message.params["columns"]
            ]
        raise


def build_student_prediction(
    study_context: StudyContext, classified_students: ClassifiedStudents, row_index: int
) -> StudentPrediction:
    """Build the prediction and explanation for row `row_index` of `classified_students`."""
    formatter = build_prediction_formatter(study_context, classified_students)
    reason = reason_for(classified_students, row_index)
    class_index = classified_students.predicted_classes[row_index]
    return StudentPrediction(
        predicted_class=formatter.tree.classes[class_index],
        predicted_label=formatter.class_names[class_index],
        probabilities=classified_students.probabilities[row_index].tolist(),
        node=reason.node,
        clauses=format_reason_clauses(formatter, reason),
        notes=[
            *_build_ambiguity_notes(formatter, reason),
            *_build_missing_value_notes(formatter, reason, classified_students, row_index),
        ],
    )


def build_prediction_formatter(study_context: StudyContext, classified_students: ClassifiedStudents) -> TreeFormatter:
    """Build a formatter whose number domains cover both the study's values and those of `classified_students`.

    A student may have 2.5 in a column where the study had only integers, and "3 or more" would then be false.
    """
    formatter = build_tree_formatter(study_context, classified_students.model.tree)
    formatter.number_domains = {
        name: min(formatter.number_domains[name], student_domain, key=NUMBER_DOMAINS.index)
        for name, student_domain in classified_students.number_domains.items()
    }
    return formatter


def format_reason_clauses(formatter: TreeFormatter, reason: ClassificationReason) -> list[str]:
    """Format the conditions that the student satisfies, omitting branches taken because of a missing value."""
    unseen_conditions = [
        Condition(name, ColumnKind.CATEGORY, categories=[value]) for name, value in reason.unseen.items()
    ]
    return [formatter.format_clause(condition) for condition in [*reason.conditions, *unseen_conditions]]


def _build_ambiguity_notes(formatter: TreeFormatter, reason: ClassificationReason) -> list[str]:
    """Build a note for each cause of a weighted or fallback prediction."""
    notes = []
    if reason.blank:
        template = ngettext(
            "%(attributes)s is blank, so the answer is a weighted one: it mixes its branches by size.",
            "%(attributes)s are blank, so the answer is a weighted one: it mixes their branches by size.",
            len(reason.blank),
        )
        notes.append(template % {"attributes": _format_attribute_list(formatter, *reason.blank)})
    for name, value in reason.unseen.items():
        template = _(
            "Nobody in this part of the tree had “%(value)s” for %(attribute)s, so the answer is a weighted one: "
            "it mixes its branches by size."
        )
        value_label = formatter.labels.format_value(name, value)
        notes.append(template % {"value": value_label, "attribute": _format_attribute_list(formatter, name)})
    if reason.is_empty_branch:
        notes.append(_("Nobody in the study took this whole path, so the answer is that of the group one step before."))
    return notes


def _build_missing_value_notes(
    formatter: TreeFormatter, reason: ClassificationReason, classified_students: ClassifiedStudents, row_index: int
) -> list[str]:
    """Build notes for the missing values that were imputed or had their own branch, and so caused no weighting."""
    notes = []
    for name in (condition.attribute for condition in reason.conditions):
        cell = classified_students.values_by_feature[name][row_index]
        if pd.isna(cell):
            template = _("%(attribute)s is blank, so this student follows the branch of those who had it blank too.")
        elif name in classified_students.table and pd.isna(classified_students.table[name].iat[row_index]):
            template = _("%(attribute)s is blank, so the study's preparation filled it in with “%(value)s”.")
        else:
            continue
        notes.append(template % {"attribute": _format_attribute_list(formatter, name), "value": format_parameter(cell)})
    return notes


def _format_attribute_list(formatter: TreeFormatter, *attributes: str) -> str:
    return format_quoted_list([formatter.labels.format_column(name) for name in attributes])
