"""Sentences that describe the result of a comparison."""

from django.utils.translation import gettext as _

from engine.comparison import ComparisonEntry, ComparisonResult, WindowComparison
from engine.evaluation import FTestResult
from retention.comparisons.selectors import ComparisonSubject
from retention.core.formatting import format_number, format_percent


def format_comparison_conclusion(result: ComparisonResult, subject: ComparisonSubject) -> str:
    """Return one sentence on whether any method has a significantly higher AUC than the reference method."""
    best_entry, reference_entry = result.entries[0], result.reference_entry
    if reference_entry is None:
        template = _("The best of the methods that could be scored is %(best)s.")
    elif len(result.entries) == 1:
        template = _("No other method could be scored, so there is nothing to compare with.")
    elif reference_entry is best_entry:
        if subject.is_study:
            template = _("No method did better than the study's tree.")
        else:
            template = _("No method did better than the adviser's model.")
    elif reference_entry.auc_gap is None:
        template = _("%(best)s scored highest, but too few students were tested to tell that from chance.")
    elif is_significantly_worse(reference_entry):
        if subject.is_study:
            template = _("%(best)s does better than the study's tree, by more than chance.")
        else:
            template = _("%(best)s does better than the adviser's model, by more than chance.")
    elif subject.is_study:
        template = _("The tree is within chance of the best method, %(best)s.")
    else:
        template = _("The adviser's model is within chance of the best method, %(best)s.")
    return template % {"best": subject.format_method_name(best_entry.trial.key)}


def is_significantly_worse(entry: ComparisonEntry) -> bool:
    """Return True if the AUC of `entry` is significantly below that of the top-ranked method."""
    return bool(entry.auc_gap and entry.auc_gap.is_significant and entry.auc_gap.mean < 0)


def describe_score_difference(result: ComparisonResult, subject: ComparisonSubject) -> str:
    """Return the AUC and accuracy of the reference method and the best other one, or "" if either has no AUC."""
    reference_entry = result.reference_entry
    best_other_entry = next((entry for entry in result.entries if entry is not reference_entry), None)
    if not (reference_entry and best_other_entry and reference_entry.trial.auc and best_other_entry.trial.auc):
        return ""
    return _(
        "Given two cases with different outcomes, %(own)s puts them in the right order %(own_auc)s of the time, "
        "against %(rival_auc)s for %(rival)s. It predicts %(own_accuracy)s of the outcomes correctly, against "
        "%(rival_accuracy)s."
    ) % {
        "own": _("the tree") if subject.is_study else _("the adviser"),
        "rival": subject.format_method_name(best_other_entry.trial.key),
        "own_auc": format_percent(reference_entry.trial.auc.value, 1),
        "rival_auc": format_percent(best_other_entry.trial.auc.value, 1),
        "own_accuracy": format_percent(reference_entry.trial.accuracy.value, 1),
        "rival_accuracy": format_percent(best_other_entry.trial.accuracy.value, 1),
    }


def build_comparison_notes(result: ComparisonResult, subject: ComparisonSubject) -> list[str]:
    """Return notes on the ranking metric, the validation, non-default options and subsampled methods."""
    notes = [
        _(
            "The order goes by AUC: how often two cases with different outcomes are put in the right order, where 0.5 "
            "is a coin toss and 1 is perfect."
        )
    ]
    if subject.is_study:
        notes.append(
            _("Every method learned from the same students as the study's tree, and was scored on the same others.")
        )
    else:
        notes.append(_("Every method learned from earlier terms, and was scored on the same later ones."))
        notes.append(_("Accuracy counts the likelier result, whatever cost the adviser gives to a wrong “will pass”."))
    if result.options.balanced:
        notes.append(_("The other methods learned with the outcomes balanced."))
    if result.options.miss_cost != 1:
        notes.append(
            _("The other methods learned that overlooking a case of “%(concern)s” costs %(cost)s other errors.")
            % {"concern": subject.class_labels[0], "cost": format_number(result.options.miss_cost)}
        )
    for entry in result.entries:
        if entry.trial.is_sampled:
            notes.append(
                _("To finish in good time, “%(method)s” learned from a random sample of them.")
                % {"method": subject.format_method_name(entry.trial.key)}
            )
    return notes


def describe_significance_tests(result: ComparisonResult) -> list[str]:
    """Return an explanation of the paired t-tests, followed by the result of each analysis of variance."""
    sentences = [
        _(
            "Each difference is the mean over %(blocks)s shared test groups, with its confidence interval and the "
            "corrected paired t-test. A p under 0.05 is more than chance usually gives."
        )
        % {"blocks": format_number(result.block_count)}
    ]
    for metric_label, f_test in ((_("AUC"), result.auc_anova), (_("Accuracy"), result.accuracy_anova)):
        if f_test:
            verdict = _("the methods differ") if f_test.is_significant else _("the methods may all be alike")
            sentences.append(
                _("Analysis of variance (%(measure)s): %(test)s, so %(verdict)s.")
                % {"measure": metric_label, "test": format_f_test(f_test), "verdict": verdict}
            )
    return sentences


def describe_training_windows(window_comparison: WindowComparison) -> str:
    """Return one sentence on whether dropping the oldest periods significantly improves the AUC."""
    improving_window = window_comparison.best_improving_window
    if improving_window:
        template = _(
            "Dropping the oldest terms helps: learning only from %(first)s on predicts best from %(tested)s on."
        )
    else:
        template = _("Dropping the oldest terms does not help, beyond chance, to predict from %(tested)s on.")
    return template % {
        "first": improving_window.first_period if improving_window else "",
        "tested": window_comparison.first_test_period,
    }


def format_f_test(f_test: FTestResult) -> str:
    statistic = "∞" if f_test.statistic is None else format_number(f_test.statistic, 2)
    numerator_df, denominator_df = f_test.degrees_of_freedom
    return f"F({numerator_df}; {denominator_df}) = {statistic}; {format_p_value(f_test.p_value)}"


def format_p_value(p_value: float) -> str:
    return f"p < {format_number(0.001)}" if p_value < 0.001 else f"p = {format_number(p_value, 3)}"
