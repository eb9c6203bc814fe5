"""The views of a finished study's results: its scores, its attribute search and its findings."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from engine.findings import select_default_gains_point
from retention.core.http import HtmxRequest
from retention.programmes.access import should_suppress_small_groups
from retention.programmes.models import MemberRole
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.presenters.charts import (
    build_calibration_chart,
    build_class_roc_chart,
    build_contact_roc_chart,
    build_importance_chart,
    build_selection_stability_chart,
    build_subset_roc_charts,
    build_subset_size_chart,
)
from retention.studies.presenters.findings import (
    build_factor_presenters,
    build_summary_statements,
    describe_suppressed_positive_class,
    describe_top_factors,
    get_association_note,
    get_importance_note,
    is_positive_class_suppressed,
    select_top_factors,
)
from retention.studies.presenters.sentences import (
    describe_accuracy,
    describe_auc,
    describe_kappa,
    describe_later_cohort_scores,
    describe_learner,
    describe_positive_class_rates,
    describe_search_score,
    describe_selection_stability,
    describe_subset_comparison,
    describe_unstable_attributes,
    describe_validation,
)
from retention.studies.presenters.tables import (
    build_class_scores_table,
    build_confusion_table,
    build_excluded_columns_table,
    build_excluded_rows_table,
    build_overall_scores_table,
    build_subset_comparison_table,
    list_visible_classes,
)
from retention.studies.presenters.trust import (
    build_contact_slider_step,
    build_error_section,
    build_error_table_header,
    build_error_table_notes,
    build_overall_error_row,
    build_trust_assessment,
    describe_calibration,
    describe_group_errors,
    format_calibration_note,
    select_default_error_columns,
)
from retention.studies.views.decorators import require_finished_study

# The number of factors in the summary's chart, in the factors page's chart, and in that page's open cards.
MAX_SUMMARY_FACTORS = 5
MAX_CHART_FACTORS = 12
MAX_EXPANDED_FACTORS = 6

type TemplateContext = dict[str, Any]


@require_finished_study(MemberRole.VIEWER)
def show_study_scores(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    suppress_small_groups = should_suppress_small_groups(request)
    is_positive_class_visible = 0 in list_visible_classes(study_context, suppress_small_groups)
    context = {
        "study": study,
        "study_context": study_context,
        "scores": study_context.result.scores,
        "accuracy_sentence": describe_accuracy(study_context),
        "auc_sentence": describe_auc(study_context),
        "kappa_sentence": describe_kappa(study_context),
        "positive_class_sentence": describe_positive_class_rates(study_context) if is_positive_class_visible else "",
        "later_cohorts_sentence": describe_later_cohort_scores(study_context),
        "validation_sentence": describe_validation(study_context),
        "learner_sentence": describe_learner(study_context),
        "roc_chart": build_class_roc_chart(study_context, suppress_small_groups),
        "confusion_table": build_confusion_table(study_context, suppress_small_groups),
        "class_scores_table": build_class_scores_table(study_context, suppress_small_groups),
        "overall_scores_table": build_overall_scores_table(study_context),
        "exclusion_tables": [
            build_excluded_rows_table(study_context, suppress_small_groups),
            build_excluded_columns_table(study_context),
        ],
    }
    return render(request, "studies/scores.html", context)


@require_finished_study(MemberRole.VIEWER)
def show_attribute_search(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    """Show the attribute search's results, or redirect to the scores if the study has no search."""
    search = study_context.result.search
    if search is None:
        return redirect("studies:dashboard", study.pk)
    suppress_small_groups = should_suppress_small_groups(request)
    context = {
        "study": study,
        "study_context": study_context,
        "search": search,
        "selected_labels": [
            study_context.labels.format_column(selection.attribute)
            for selection in search.selection_counts
            if selection.attribute in search.selected_attributes
        ],
        "never_selected_labels": [
            study_context.labels.format_column(selection.attribute)
            for selection in search.selection_counts
            if not selection.fold_count
        ],
        "comparison_sentence": describe_subset_comparison(study_context),
        "stability_sentence": describe_selection_stability(study_context),
        "unstable_attributes_sentence": describe_unstable_attributes(study_context),
        "search_score_sentence": describe_search_score(study_context),
        "comparison_table": build_subset_comparison_table(study_context, suppress_small_groups),
        "roc_charts": build_subset_roc_charts(study_context, suppress_small_groups),
        "stability_chart": build_selection_stability_chart(study_context),
        "size_chart": build_subset_size_chart(study_context),
    }
    return render(request, "studies/search.html", context)


def _build_summary_context(request: HttpRequest, study_context: StudyContext) -> TemplateContext:
    findings = study_context.findings
    top_factors = [factor for factor in findings.factors if factor.is_significant][:MAX_SUMMARY_FACTORS]
    return {
        "statements": build_summary_statements(study_context),
        "excluded_rows_table": build_excluded_rows_table(study_context, should_suppress_small_groups(request)),
        "excluded_columns_table": build_excluded_columns_table(study_context),
        "validation_sentence": describe_validation(study_context),
        "association_note": get_association_note(),
        "assessment": build_trust_assessment(study_context),
        "importance_chart": build_importance_chart(study_context, top_factors) if top_factors else None,
        "default_step": build_contact_slider_step(study_context, select_default_gains_point(findings.gains_curve)),
    }


def _build_factors_context(request: HttpRequest, study_context: StudyContext) -> TemplateContext:
    presenters = build_factor_presenters(study_context)
    chart_factors = [presenter.factor for presenter in select_top_factors(presenters, MAX_CHART_FACTORS)]
    expanded_factors = select_top_factors(presenters, MAX_EXPANDED_FACTORS)
    return {
        "top_factors_sentence": describe_top_factors(study_context),
        "importance_chart": build_importance_chart(study_context, chart_factors) if chart_factors else None,
        "importance_note": get_importance_note(),
        "correlated_factors": [presenter for presenter in presenters if presenter.factor.twins],
        "expanded_factors": expanded_factors,
        "collapsed_factors": presenters[len(expanded_factors) :],
        "unlisted_count": len(study_context.result.attributes) - len(presenters),
    }


def _build_trust_context(request: HttpRequest, study_context: StudyContext) -> TemplateContext:
    """Build the context of the trust page. `?by=` selects the column by which error rates are grouped."""
    findings = study_context.findings
    slider_steps = [build_contact_slider_step(study_context, point) for point in findings.gains_curve]
    default_step = slider_steps[findings.gains_curve.index(select_default_gains_point(findings.gains_curve))]
    requested_columns = [
        column_errors for column_errors in findings.errors_by_column if column_errors.column == request.GET.get("by")
    ]
    sections = [
        build_error_section(study_context, column_errors)
        for column_errors in requested_columns or select_default_error_columns(study_context)
    ]
    return {
        "assessment": build_trust_assessment(study_context),
        "slider_steps": slider_steps,
        "default_step": default_step,
        "roc_chart": build_contact_roc_chart(study_context, default_step["fp_rate"], default_step["tp_rate"]),
        "calibration_chart": build_calibration_chart(study_context) if findings.calibration else None,
        "calibration_sentence": describe_calibration(study_context),
        "calibration_note": format_calibration_note(study_context),
        "grouping_options": [
            (column_errors.column, study_context.labels.format_column(column_errors.column))
            for column_errors in findings.errors_by_column
        ],
        "error_table_header": build_error_table_header(),
        "overall_error_row": build_overall_error_row(study_context),
        "error_sections": sections,
        "error_sentences": describe_group_errors(study_context, sections),
        "error_table_notes": build_error_table_notes(study_context),
        "sensitive_labels": [study_context.labels.format_column(name) for name in study_context.sensitive_columns],
    }


_CONTEXT_BUILDER_BY_PAGE = {
    "summary": _build_summary_context,
    "factors": _build_factors_context,
    "trust": _build_trust_context,
}


@require_finished_study(MemberRole.VIEWER)
def show_findings(request: HttpRequest, study: Study, study_context: StudyContext, page: str) -> HttpResponse:
    """Show `page`, which is "summary", "factors" or "trust".

    A viewer sees only an explanation if the positive class is itself a small group.
    """
    if is_positive_class_suppressed(study_context) and should_suppress_small_groups(request):
        reason = describe_suppressed_positive_class(study_context)
        return render(request, "studies/findings/suppressed.html", {"study": study, "reason": reason})
    context = {"study": study, "study_context": study_context, **_CONTEXT_BUILDER_BY_PAGE[page](request, study_context)}
    return render(request, f"studies/findings/{page}.html", context)
