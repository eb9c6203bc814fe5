"""The report sections on how the results were obtained: method, glossary, population and reproducibility."""

import platform
from importlib.metadata import distributions

from django.utils.translation import gettext as _

from engine.tables import Filter, PreparationStep, normalize_text
from retention.core.formatting import MISSING_VALUE_TEXT, format_number, format_percent
from retention.core.messages import format_message
from retention.datasets.presenters import describe_preparation_step
from retention.documents.blocks import (
    BulletListBlock,
    DefinitionListBlock,
    HeadingBlock,
    ParagraphBlock,
    PdfBlock,
    TableBlock,
)
from retention.studies.context import StudyContext
from retention.studies.presenters.names import SEARCH_METHOD_NAMES
from retention.studies.presenters.sentences import describe_learner, describe_validation, format_search_metric
from retention.studies.presenters.tables import (
    build_excluded_columns_table,
    build_excluded_rows_table,
    format_group_count,
)

MAX_LISTED_FEATURE_COUNT = 150
REPORTED_PACKAGE_NAMES = ("retention", "numpy", "pandas", "scikit-learn", "numba")


def build_methodology_section() -> list[PdfBlock]:
    """Return the description of the method and its limitations, which is the same in every report."""
    method_paragraphs = [
        _(
            "A decision tree divides the students again and again, each time by the attribute that best separates "
            "their outcomes. Each final group, or leaf, gives its students a risk."
        ),
        _(
            "Every score is held-out: it comes from students whom the tree being scored had not seen. Whatever is "
            "learned from the data, the choice of attributes included, is learned again without them. The counts in "
            "the summary, the tree and the rules are not scores: they describe all the students studied."
        ),
        _(
            "Factors are ranked by permutation importance on held-out students. Intervals for shares are Wilson's, "
            "and those for the AUC are DeLong's. A tree beats the baseline when McNemar's test says so. "
            "All are at 95 percent confidence."
        ),
    ]
    limitations = [
        _("The findings are associations. They do not show causes, nor that changing an attribute changes an outcome."),
        _("A risk describes a group of past students. Use it to offer help, never to refuse or penalise anyone."),
        _("The tree knows only what the records hold. Health, work, money and family are mostly not in them."),
        _("New plans, admission rules or support change the patterns. Run the study again as new cohorts arrive."),
        _("The tree can repeat past inequalities, even without a sensitive attribute. Check the errors by group."),
        _("This report names no student. Groups of fewer than 10 are folded into larger ones."),
    ]
    return [
        HeadingBlock(_("Method and limits")),
        *map(ParagraphBlock, method_paragraphs),
        HeadingBlock(_("Limits"), 3),
        BulletListBlock(limitations),
    ]


def build_glossary_section() -> list[PdfBlock]:
    """Return the glossary, sorted by the translated terms."""
    definitions = {
        _("Accuracy"): _("The share of students for whom the tree names the right outcome."),
        _("Attribute"): _("Something known about each student, such as age or courses passed."),
        _("AUC"): _(
            "The area under the ROC curve: how often a student with an outcome is ranked ahead of one without it. "
            "Chance gives 0.5 and a perfect ranking 1. The weighted AUC averages the outcomes by their size."
        ),
        _("Baseline"): _("The accuracy of always answering the commonest outcome."),
        _("Calibration"): _("Whether risks come true: of the students given a risk of 3 in 10, about 3 in 10 should."),
        _("Checkpoint"): _("The moment of the prediction. Only what was known by then is used."),
        _("Cohort"): _("The students who entered in the same term."),
        _("Confusion matrix"): _("A table of what really happened against what the tree answered."),
        _("Cross-validation"): _("Dealing students into folds, and scoring each with a tree built from the others."),
        _("F1"): _("One figure that is high only when both precision and the TP rate are."),
        _("FP rate"): _("Of the students without an outcome, the share to whom the tree wrongly gives it."),
        _("Interval"): _("The range in which a figure probably lies, given how few or many students it comes from."),
        _("Kappa"): _("Agreement with what happened, beyond chance: 0 is none and 1 is complete."),
        _("Leaf"): _("A final group of the tree. All its students get the same answer."),
        _("Near twin"): _("An attribute that says nearly the same as another, so that a tree needs only one of them."),
        _("Outcome"): _("What became of a student: the thing that is predicted."),
        _("Precision"): _("Of the students to whom the tree gives an outcome, the share who really had it."),
        _("ROC curve"): _("The TP rate against the FP rate, as more and more students are flagged."),
        _("TP rate"): _("Of the students who had an outcome, the share whom the tree finds."),
    }
    return [
        HeadingBlock(_("Glossary")),
        DefinitionListBlock(sorted(definitions.items(), key=lambda item: normalize_text(item[0]))),
    ]


def build_population_section(study_context: StudyContext) -> list[PdfBlock]:
    """Return the class counts, the input features, and the rows and columns that the study excluded."""
    result = study_context.result
    introduction = _(
        "%(count)s students from the dataset “%(dataset)s” were studied. The outcome is “%(outcome)s”."
    ) % {
        "count": format_number(result.row_count),
        "dataset": format_message(study_context.origin.dataset),
        "outcome": study_context.outcome_label,
    }
    outcome_rows = [
        [name, format_number(count), format_percent(count / result.row_count, 1)]
        for name, count in zip(study_context.class_names, result.class_counts, strict=True)
    ]
    notes = map(format_message, [*study_context.origin.derivation_notes, *result.notes])
    excluded_columns_table = build_excluded_columns_table(study_context)
    return [
        HeadingBlock(_("Who was studied and who was left out")),
        ParagraphBlock(" ".join([introduction, *notes]), "intro"),
        TableBlock([_("Outcome"), _("Students"), _("Share")], outcome_rows),
        build_excluded_rows_table(study_context) or ParagraphBlock(_("No student in the dataset was left out.")),
        ParagraphBlock(_describe_input_features(study_context), "note"),
        *([excluded_columns_table] if excluded_columns_table else []),
    ]


def _describe_input_features(study_context: StudyContext) -> str:
    features = study_context.result.attributes
    feature_labels = [
        _format_feature_with_missing_count(study_context.labels.format_column(feature.name), feature.missing_count)
        for feature in features[:MAX_LISTED_FEATURE_COUNT]
    ]
    if len(features) > len(feature_labels):
        feature_labels.append("…")
    template = _("Attributes offered to the tree (%(count)s): %(names)s.")
    return template % {"count": format_number(len(features)), "names": "; ".join(feature_labels)}


def _format_feature_with_missing_count(name: str, missing_count: int) -> str:
    count_label = format_group_count(missing_count, suppress_small_groups=True)
    return _("%(name)s (blank for %(count)s)") % {"name": name, "count": count_label} if missing_count else name


def build_reproducibility_section(study_context: StudyContext) -> list[PdfBlock]:
    """Return the data source, settings, package versions and preparation steps of the study."""
    origin, settings = study_context.origin, study_context.result.settings
    dataset_label = _("%(name)s, version %(version)s") % {
        "name": format_message(origin.dataset),
        "version": origin.version,
    }
    package_versions = {
        name: distribution.version for name in REPORTED_PACKAGE_NAMES for distribution in distributions(name=name)
    }
    version_labels = [
        f"{name} {version}" for name, version in (package_versions | {"Python": platform.python_version()}).items()
    ]
    values_by_label = {
        _("Dataset"): dataset_label,
        _("Files"): "; ".join(origin.file_names),
        _("Outcome"): study_context.outcome_label,
        _("Learner and seed"): describe_learner(study_context),
        _("Learner's options"): ", ".join(f"{name}={value}" for name, value in sorted(settings.options.items())),
        _("Validation"): describe_validation(study_context),
        _("Attribute search"): _describe_search_settings(study_context),
        _("Left out by choice"): "; ".join(map(study_context.labels.format_column, settings.left_out)),
        _("Used despite a warning"): "; ".join(map(study_context.labels.format_column, settings.put_back)),
        _("Report made with"): ", ".join(version_labels),
    }
    blocks: list[PdfBlock] = [
        HeadingBlock(_("How to reproduce it")),
        ParagraphBlock(_("The same data, settings and seed give the same result."), "intro"),
        DefinitionListBlock([(label, value) for label, value in values_by_label.items() if value]),
    ]
    if step_descriptions := [_describe_redacted_step(study_context, step) for step in study_context.recipe.steps]:
        blocks += [HeadingBlock(_("Preparation steps, in order"), 3), BulletListBlock(step_descriptions)]
    return blocks


def _describe_search_settings(study_context: StudyContext) -> str:
    """Return the method, metric and required features of the attribute search, or "" if there was none."""
    search = study_context.result.search
    if search is None:
        return ""
    placeholders = {
        "method": SEARCH_METHOD_NAMES[search.method],
        "scoring": format_search_metric(study_context),
        "kept": "; ".join(map(study_context.labels.format_column, search.settings.keep)) or MISSING_VALUE_TEXT,
    }
    return _("Method: %(method)s. Optimised: %(scoring)s. Always kept: %(kept)s.") % placeholders


def _describe_redacted_step(study_context: StudyContext, step: PreparationStep) -> str:
    """Describe `step`, omitting the values of a filter that could identify students.

    A filter on any column other than the outcome, the cohort or a feature may list students' names or ids.
    """
    disclosable_columns = {study_context.result.settings.outcome, study_context.result.settings.cohort}
    disclosable_columns |= {attribute.name for attribute in study_context.result.attributes}
    if isinstance(step, Filter) and step.test != "filled" and step.column not in disclosable_columns:
        template = _("Choose rows by “%(column)s” (the dataset's page lists the values)")
        return template % {"column": study_context.labels.format_column(step.column)}
    return describe_preparation_step(step, study_context.labels)
