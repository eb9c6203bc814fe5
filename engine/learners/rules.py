"""Quinlan's C4.5 rules: rule pruning, and rule selection by minimum description length (MDL)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import gammaln
from sklearn.utils.validation import check_is_fitted

from engine.core import ColumnKind, FrameClassifier, TrainingSet, build_feature_matrix, build_training_set
from engine.messages import ProgressCallback, discard_progress
from engine.trees import C45, MultiwayParameters, Tree, build_multiway_parameters, estimate_errors

# Discounts the cost of encoding the rules, which is overestimated because features are redundant.
THEORY_WEIGHT = 0.5

# Makes the majority class the default if the uncovered rows are tied or there are none.
_TIE_BREAK_WEIGHT = 1e-6


class RuleCondition(NamedTuple):
    """The condition `above < value <= up_to` on one feature. The value of a category is its index."""

    feature_index: int
    above: float
    up_to: float


class CandidateRule(NamedTuple):
    """A pruned rule, with the mask of the training rows that it covers and the upper limit of its error rate."""

    conditions: tuple[RuleCondition, ...]
    class_index: int
    coverage_mask: np.ndarray
    error_rate: float


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """A fitted rule. `counts` is the training weight of each class among the rows that satisfy all `conditions`."""

    conditions: tuple[RuleCondition, ...]
    counts: np.ndarray


class C45Rules(FrameClassifier):
    """Quinlan's C4.5 rules classifier.

    Each leaf of an unpruned C4.5 tree becomes a rule, which is then pruned. The rules of each class are selected by
    minimum description length. A row is classified by the first rule that it satisfies, and a missing value satisfies
    no condition.

    Parameters
    ----------
    confidence : float, default=0.25
        The confidence factor of rule pruning, in (0, 0.5]. A lower value prunes more.
    min_leaf : float, default=2
        The `min_leaf` of the C4.5 tree.

    Attributes
    ----------
    rules_ : list of DecisionRule
        The rules, in the order in which they are tried.
    default_counts_ : ndarray of shape (n_classes,)
        The class weights of the training rows that no rule covers.
    attributes_ : list of Feature
        The features that the rules' conditions index.
    size_ : int
        The number of rules, including the default rule.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(self, confidence: float = 0.25, min_leaf: float = 2) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback = discard_progress) -> Self:
        """Derive, prune, select and order the rules.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
        progress : callable, optional
            Called as `progress(fraction_complete, log_message)`. It may raise to cancel the fit.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid.
        """
        tree_estimator = C45(self.confidence, self.min_leaf, pruning="none")
        tree_estimator.validate_parameters()
        training_set = build_training_set(X, y, sample_weight)
        tree = tree_estimator.grow_tree(training_set)
        candidates = self._build_candidate_rules(training_set, tree, progress)
        self.attributes_, self.rules_ = tree.features, []
        is_uncovered = np.ones(len(training_set), dtype=bool)
        for candidate in _select_and_order_rules(candidates, training_set, progress):
            self.rules_.append(
                DecisionRule(candidate.conditions, _count_classes(training_set, candidate.coverage_mask))
            )
            is_uncovered &= ~candidate.coverage_mask
        tie_break_counts = _TIE_BREAK_WEIGHT * training_set.class_counts / len(training_set)
        self.default_counts_ = _count_classes(training_set, is_uncovered) + tie_break_counts
        self._set_input_metadata(X, training_set)
        return self

    @property
    def size_(self) -> int:
        """The number of rules, including the default rule."""
        return len(self.rules_) + 1

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        used_feature_indices = np.array(
            sorted({condition.feature_index for rule in self.rules_ for condition in rule.conditions}), dtype=np.intp
        )
        feature_matrix = build_feature_matrix(self._align_columns(X), self.attributes_, used_feature_indices)
        counts = np.tile(self.default_counts_, (feature_matrix.shape[1], 1))
        for rule in reversed(self.rules_):
            counts[evaluate_conditions(rule.conditions, feature_matrix).all(axis=0)] = rule.counts
        counts += 1 / len(self.classes_)
        return counts / counts.sum(axis=1, keepdims=True)

    def _build_candidate_rules(
        self, training_set: TrainingSet, tree: Tree, progress: ProgressCallback
    ) -> list[CandidateRule]:
        """Return the distinct pruned leaf rules whose class is still the majority of the rows that they cover."""
        feature_matrix = build_feature_matrix(training_set.table, tree.features, tree.used_feature_indices)
        parameters = build_multiway_parameters(self.min_leaf, self.confidence)
        candidates: dict[frozenset[RuleCondition], CandidateRule] = {}
        for leaf_index, leaf in enumerate(leaves := tree.leaves[tree.sizes[tree.leaves] > 0]):
            progress(0.8 * leaf_index / len(leaves), None)
            class_index = int(tree.counts[leaf].argmax())
            candidate = prune_rule(
                get_leaf_conditions(tree, leaf), class_index, feature_matrix, training_set, parameters
            )
            if (
                candidate.conditions
                and candidate.coverage_mask.any()
                and _count_classes(training_set, candidate.coverage_mask).argmax() == class_index
            ):
                candidates.setdefault(frozenset(candidate.conditions), candidate)
        return list(candidates.values())


def _select_and_order_rules(
    candidates: list[CandidateRule], training_set: TrainingSet, progress: ProgressCallback
) -> list[CandidateRule]:
    """Return each class's selected rules, in ascending order of error rate within the class.

    The next class is always the one whose rules have the fewest false positives among the rows not yet covered.
    """
    condition_costs, rules_by_class = compute_condition_costs(training_set), {}
    for class_index in sorted({candidate.class_index for candidate in candidates}):
        progress(0.8 + 0.2 * class_index / len(training_set.classes), None)
        class_candidates = [candidate for candidate in candidates if candidate.class_index == class_index]
        if class_rules := select_mdl_rules(class_candidates, training_set, condition_costs):
            rules_by_class[class_index] = class_rules
    coverage_by_class = {
        class_index: np.any([candidate.coverage_mask for candidate in class_rules], axis=0)
        for class_index, class_rules in rules_by_class.items()
    }
    ordered_rules, remaining_weights = [], training_set.sample_weight.copy()
    while coverage_by_class:
        class_index = min(
            coverage_by_class,
            key=lambda candidate_class: (
                remaining_weights @ (coverage_by_class[candidate_class] & (training_set.y_true != candidate_class))
            ),
        )
        ordered_rules += sorted(rules_by_class[class_index], key=lambda candidate: candidate.error_rate)
        remaining_weights[coverage_by_class.pop(class_index)] = 0
    return ordered_rules


def _count_classes(training_set: TrainingSet, rows: np.ndarray) -> np.ndarray:
    return np.bincount(training_set.y_true[rows], training_set.sample_weight[rows], minlength=len(training_set.classes))


def get_leaf_conditions(tree: Tree, leaf: int) -> list[RuleCondition]:
    """Return the conditions on the path from the root to `leaf` of a C4.5 tree."""
    conditions = []
    for node in tree.get_path(leaf)[1:]:
        parent = tree.parents[node]
        branch, threshold = int(node - tree.first_child[parent]), float(tree.threshold[parent])
        numeric_bounds = (threshold, np.inf) if branch else (-np.inf, threshold)
        conditions.append(
            RuleCondition(int(tree.feature[parent]), *((branch - 1, branch) if np.isnan(threshold) else numeric_bounds))
        )
    return conditions


def evaluate_conditions(conditions: Sequence[RuleCondition], feature_matrix: np.ndarray) -> np.ndarray:
    """Return a boolean array `[condition, row]`. A missing value satisfies no condition."""
    condition_masks = [
        (feature_matrix[condition.feature_index] > condition.above)
        & (feature_matrix[condition.feature_index] <= condition.up_to)
        for condition in conditions
    ]
    return np.array(condition_masks, dtype=bool).reshape(len(conditions), feature_matrix.shape[1])


def prune_rule(
    conditions: list[RuleCondition],
    class_index: int,
    feature_matrix: np.ndarray,
    training_set: TrainingSet,
    parameters: MultiwayParameters,
) -> CandidateRule:
    """Remove conditions greedily while the upper limit of the rule's error rate does not rise, keeping at least one."""
    failure_masks = ~evaluate_conditions(conditions, feature_matrix)
    n_failed = failure_masks.sum(axis=0, dtype=np.uint16)
    condition_indices = list(range(len(conditions)))
    while True:
        nearly_covered_rows = np.flatnonzero(n_failed <= 1)
        # The coverage without each condition in turn, followed by the coverage of the current rule.
        failures = failure_masks[:, nearly_covered_rows][condition_indices]
        is_covered = n_failed[nearly_covered_rows] == 0
        coverage_masks = np.vstack([failures, np.zeros(len(nearly_covered_rows), dtype=bool)]) | is_covered
        row_weights = training_set.sample_weight[nearly_covered_rows]
        errors = coverage_masks @ (row_weights * (training_set.y_true[nearly_covered_rows] != class_index))
        weights = coverage_masks @ row_weights
        error_rates = np.array(
            [
                _estimate_error_rate(*errors_and_weight, parameters)
                for errors_and_weight in zip(errors.tolist(), weights.tolist(), strict=True)
            ]
        )
        if len(condition_indices) <= 1 or error_rates[:-1].min() > error_rates[-1]:
            return CandidateRule(
                tuple(conditions[index] for index in condition_indices),
                class_index,
                n_failed == 0,
                float(error_rates[-1]),
            )
        n_failed -= failure_masks[condition_indices.pop(error_rates[:-1].argmin())]


def _estimate_error_rate(errors: float, weight: float, parameters: MultiwayParameters) -> float:
    """Return the upper confidence limit of the error rate, or 1 if `weight` is 0."""
    return estimate_errors(weight, errors, parameters.confidence, parameters.z_score) / weight if weight > 0 else 1.0


def compute_condition_costs(training_set: TrainingSet) -> np.ndarray:
    """Return for each feature the description length, in nats, of naming it and one of its conditions."""
    condition_counts = [
        len(values) if feature.kind == ColumnKind.CATEGORY else 2 * np.sqrt(len(values))
        for feature, values in zip(training_set.table.features, training_set.table.distinct_values, strict=True)
    ]
    return np.log(len(condition_counts)) + np.log(np.maximum(condition_counts, 1))


def select_mdl_rules(
    candidates: list[CandidateRule], training_set: TrainingSet, condition_costs: np.ndarray
) -> list[CandidateRule]:
    """Return the subset of one class's `candidates` with the shortest description found.

    Two greedy searches are run, one starting from no rules and one from all of them.
    """
    coverage = np.array([candidate.coverage_mask for candidate in candidates])
    theory_costs = np.array(
        [
            sum(condition_costs[condition.feature_index] for condition in candidate.conditions)
            - gammaln(len(candidate.conditions) + 1)
            for candidate in candidates
        ]
    )
    is_rule_class = training_set.y_true == candidates[0].class_index
    class_weights = training_set.sample_weight[:, None] * np.stack([is_rule_class, ~is_rule_class], axis=1)
    local_optima = [
        _minimize_description_length(
            np.full(len(candidates), is_initially_selected), coverage, theory_costs, class_weights
        )
        for is_initially_selected in (False, True)
    ]
    _, selection_mask = min(local_optima, key=lambda optimum: optimum[0])
    return [candidate for candidate, is_selected in zip(candidates, selection_mask, strict=True) if is_selected]


def _minimize_description_length(
    selection_mask: np.ndarray, coverage: np.ndarray, theory_costs: np.ndarray, class_weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Add or remove the rule that shortens the description most, until none does. Return the length and the mask.

    `selection_mask` is modified in place. `coverage` is `[rule, row]`. `class_weights[row]` holds the row's weight in
    column 0 if it has the rules' class, and in column 1 otherwise.
    """
    cover_counts, total_weights = coverage[selection_mask].sum(axis=0), class_weights.sum(axis=0)
    # marginal_weights[n][rule] is the (positive, negative) weight of the rule's rows that n selected rules cover.
    marginal_weights = [
        coverage[:, cover_counts == cover_count] @ class_weights[cover_counts == cover_count] for cover_count in (0, 1)
    ]
    while True:
        covered_weights, sign = (cover_counts > 0) @ class_weights, np.where(selection_mask, -1, 1)
        current_length = _compute_description_length(
            covered_weights, total_weights, theory_costs @ selection_mask, selection_mask.sum()
        )
        toggled_weights = covered_weights + np.where(selection_mask[:, None], -marginal_weights[1], marginal_weights[0])
        lengths = _compute_description_length(
            toggled_weights.T,
            total_weights,
            theory_costs @ selection_mask + sign * theory_costs,
            selection_mask.sum() + sign,
        )
        if lengths[best_index := lengths.argmin()] >= current_length - 1e-6:
            return float(current_length), selection_mask
        rows = np.flatnonzero(coverage[best_index] & (cover_counts <= 2))
        for cover_count in (0, 1):
            has_count_after = cover_counts[rows] + sign[best_index] == cover_count
            change = has_count_after.astype(int) - (cover_counts[rows] == cover_count)
            marginal_weights[cover_count] += coverage[:, rows] @ (class_weights[rows] * change[:, None])
        cover_counts += sign[best_index] * coverage[best_index]
        selection_mask[best_index] ^= True


def _compute_description_length(
    covered_weights: np.ndarray, total_weights: np.ndarray, theory_costs: np.ndarray, n_rules: np.ndarray
) -> np.ndarray:
    """Return the nats needed to encode the false positives, the false negatives and the unordered rules."""
    true_positives, false_positives = covered_weights
    false_negatives, true_negatives = total_weights[0] - true_positives, total_weights[1] - false_positives
    exception_cost = _compute_log_binomial(true_positives, false_positives)
    exception_cost += _compute_log_binomial(false_negatives, true_negatives)
    return exception_cost + THEORY_WEIGHT * (theory_costs - gammaln(n_rules + 1))


def _compute_log_binomial(first_count: np.ndarray, second_count: np.ndarray) -> np.ndarray:
    """Return the log of the binomial coefficient C(first_count + second_count, first_count)."""
    return gammaln(first_count + second_count + 1) - gammaln(first_count + 1) - gammaln(second_count + 1)
