"""Translated display names of learners, pruning methods, validation methods, search options and AUC grades."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class LearnerText:
    """A learner's translated texts. Comparisons show `description`; studies show `study_name` if it is set."""

    name: StrOrPromise
    description: StrOrPromise = ""
    study_name: StrOrPromise | None = None


# Keyed like `engine.learners.registry.LEARNERS`.
LEARNER_TEXTS = {
    "readable": LearnerText(_("Readable tree"), _("A small tree of yes-or-no questions, sized to rank students well.")),
    "c45": LearnerText(_("Classic C4.5")),
    "id3": LearnerText(
        _("ID3"),
        _("A tree with a branch for every value, grown to the end and never pruned."),
        study_name=_("Classic ID3"),
    ),
    "c45-error-based": LearnerText(
        _("C4.5"),
        _("The classic tree, which cuts the branches whose errors, cautiously estimated, are no fewer than a leaf's."),
    ),
    "c45-reduced-error": LearnerText(
        _("C4.5, reduced error"),
        _("Cuts the branches that do not help on students who were set aside for the purpose."),
    ),
    "c45-pessimistic": LearnerText(
        _("C4.5, pessimistic"),
        _("From the top down, cuts the branches whose advantage over a leaf is within the margin of error."),
    ),
    "c45-minimum-error": LearnerText(
        _("C4.5, minimum error"),
        _("Cuts the branches that would not lower the error expected on new students."),
    ),
    "c45-critical-value": LearnerText(
        _("C4.5, critical value"),
        _("Cuts the questions that separate the outcomes too weakly, unless a strong one follows."),
    ),
    "c45-cost-complexity": LearnerText(
        _("C4.5, cost-complexity"),
        _("Cuts the weakest branch again and again, and keeps the tree that does best on students set aside."),
    ),
    "c45-cost-complexity-1se": LearnerText(
        _("C4.5, cost-complexity (1-SE)"),
        _("Cuts the weakest branch again and again, and keeps the smallest tree that is nearly as good as the best."),
    ),
    "c45-none": LearnerText(
        _("C4.5, unpruned"), _("The classic tree with all its branches, which shows what pruning is worth.")
    ),
    "rules": LearnerText(
        _("C4.5 rules"),
        _("Turns a large tree into a short list of if-then rules, of which the first that fits answers."),
    ),
    "stump": LearnerText(
        _("Decision stump"), _("Asks a single question, which shows how far one attribute alone goes.")
    ),
    "neighbours": LearnerText(_("Nearest neighbours"), _("Looks at what became of the most similar past students.")),
    "bagging": LearnerText(
        _("Bagging"), _("Averages 25 trees, each learned from a different random draw of the students.")
    ),
    "adaboost": LearnerText(
        _("AdaBoost.M1"),
        _("Lets up to 25 trees vote, each paying more attention to the mistakes of the one before."),
    ),
    "bag-e": LearnerText(
        _("Bag-E"), _("Learns one tree from each year and lets them vote, so a new year just adds a tree.")
    ),
    "bag-p": LearnerText(
        _("Bag-P"), _("Averages trees that each leave out more of the oldest terms, so recent ones count most.")
    ),
    "naive-bayes": LearnerText(
        _("Naive Bayes"),
        _("Adds up the evidence of each attribute as if they were unrelated to each other."),
    ),
    "tan": LearnerText(_("TAN"), _("A Bayesian network in which each attribute may also depend on one other.")),
    "k2": LearnerText(
        _("K2"), _("A Bayesian network in which each attribute picks up to two earlier columns to depend on.")
    ),
    "bayes-vmo": LearnerText(
        _("BayesVMO"),
        _("Combines and adjusts thousands of Bayesian networks in search of the one that predicts best."),
    ),
    "gradient-boosting": LearnerText(
        _("Gradient boosting"),
        _("A yardstick: hundreds of small trees that correct each other, often the most accurate, but unreadable."),
    ),
    "logistic": LearnerText(
        _("Logistic regression"),
        _("A yardstick: the usual statistical model, which gives each attribute a weight and adds them up."),
    ),
}
PRUNING_METHOD_NAMES = {
    "error-based": pgettext_lazy("pruning", "Error-based"),
    "reduced-error": pgettext_lazy("pruning", "Reduced error"),
    "pessimistic": pgettext_lazy("pruning", "Pessimistic"),
    "minimum-error": pgettext_lazy("pruning", "Minimum error"),
    "critical-value": pgettext_lazy("pruning", "Critical value"),
    "cost-complexity": pgettext_lazy("pruning", "Cost-complexity (0-SE)"),
    "cost-complexity-1se": pgettext_lazy("pruning", "Cost-complexity (1-SE)"),
    "none": pgettext_lazy("pruning", "None"),
}
VALIDATION_METHOD_NAMES = {
    "cross-validation": _("Cross-validation"),
    "split": _("Percentage split"),
    "repeated": _("Repeated percentage split"),
    "cohorts": _("Earlier cohorts against later ones"),
}
SEARCH_METHOD_NAMES = {
    "auto": pgettext_lazy("search", "automatic"),
    "exhaustive": pgettext_lazy("search", "exhaustive"),
    "forward": pgettext_lazy("search", "forward"),
    "backward": pgettext_lazy("search", "backward"),
    "best-first": pgettext_lazy("search", "best-first"),
}
SEARCH_METRIC_NAMES = {
    "weighted_auc": _("Weighted AUC"),
    "accuracy": _("Accuracy"),
    "recall": _("Share of one class that is found"),
}
AUC_GRADE_NAMES = {
    "poor": pgettext_lazy("AUC", "poor"),
    "fair": pgettext_lazy("AUC", "fair"),
    "good": pgettext_lazy("AUC", "good"),
    "very_good": pgettext_lazy("AUC", "very good"),
    "excellent": pgettext_lazy("AUC", "excellent"),
}
ALL_ATTRIBUTES_LABEL = _("All attributes")
OPTIMAL_ATTRIBUTES_LABEL = _("Optimal attributes")


def get_learner_text(key: str) -> LearnerText:
    """Return the texts of the learner `key`. A learner without an entry in `LEARNER_TEXTS` is named by its key."""
    return LEARNER_TEXTS.get(key, LearnerText(key))


def get_study_learner_name(key: str) -> StrOrPromise:
    """Return the name that a study's form and pages give to the learner `key`."""
    text = get_learner_text(key)
    return text.name if text.study_name is None else text.study_name
