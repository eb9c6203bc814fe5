"""The teacher model: a small boosted ensemble whose probabilities are low-variance targets for `ReadableTree`."""

import math

import numpy as np

from engine.trees.binary import (
    BinaryTreeGrower,
)
from engine.trees.kernels.structures import BinaryTreeParameters

TEACHER_ROUNDS = 50
TEACHER_MAX_LEAVES = 8
TEACHER_LEARNING_RATE = 0.28
TEACHER_FULL_RATE_ROW_COUNT = 1000  # a smaller table has less signal, so it gets a lower learning rate
TEACHER_ROW_FRACTION = 0.6
TEACHER_FEATURE_FRACTION = 0.5
TEACHER_SPLIT_PENALTY = 1.5  # keeps later rounds from fitting noise, which the readable tree would inherit
# Added to each leaf's Hessian, in rows of average Hessian, so that small leaves take small steps.
TEACHER_L2_REGULARIZATION = 30.0


def compute_teacher_probabilities(
    grower: BinaryTreeGrower, one_hot_weights: np.ndarray, min_leaf: float, rng: np.random.Generator
) -> np.ndarray:
    """Fit gradient boosting with the multinomial loss, and return the training probabilities as `[row, class]`."""
    one_hot_weights = np.ascontiguousarray(one_hot_weights.T)
    weights, (n_classes, n_rows) = one_hot_weights.sum(axis=0), one_hot_weights.shape
    logits = np.log(one_hot_weights.sum(axis=1, keepdims=True) + 1e-9).repeat(n_rows, axis=1)
    learning_rate = TEACHER_LEARNING_RATE * math.sqrt(min(1, n_rows / TEACHER_FULL_RATE_ROW_COUNT))
    for _ in range(TEACHER_ROUNDS):
        probabilities = _compute_softmax(logits)
        residuals, hessians = one_hot_weights - weights * probabilities, weights * probabilities * (1 - probabilities)
        # A row's residuals sum to 0, so adding its weight turns them into valid non-negative class weights.
        targets = np.ascontiguousarray(((residuals + weights) / n_classes).T)
        target_variance = hessians.sum() / weights.sum() / n_classes / max(1, n_classes - 1)
        parameters = BinaryTreeParameters(
            min(TEACHER_MAX_LEAVES, grower.max_leaves), min_leaf, float(target_variance), 0.0, TEACHER_SPLIT_PENALTY
        )
        grower.reset_root(_sample_indices(n_rows, TEACHER_ROW_FRACTION, rng), targets, parameters)
        feature_sample = _sample_indices(len(grower.feature_indices), TEACHER_FEATURE_FRACTION, rng)
        tree_nodes = grower.grow_in_pool(grower.feature_indices[feature_sample])
        _set_newton_steps(grower, tree_nodes, np.ascontiguousarray(hessians.T), learning_rate)
        grower.accumulate_predictions(grower.table, logits)
    return _compute_softmax(logits).T


def _set_newton_steps(
    grower: BinaryTreeGrower, tree_nodes: np.ndarray, hessians: np.ndarray, learning_rate: float
) -> None:
    """Set each leaf's prediction in the pool to its regularized Newton step times `learning_rate`."""
    pool, n_classes = grower.pool, hessians.shape[1]
    leaves = tree_nodes[pool.nodes["n_children"][tree_nodes] == 0]
    residuals = n_classes * pool.counts[leaves] - pool.nodes["weight"][leaves, None]
    regularized_hessians = grower.sum_by_node(leaves, hessians) + TEACHER_L2_REGULARIZATION * hessians.mean() + 1
    pool.predictions[leaves] = learning_rate * (1 - 1 / n_classes) * residuals / regularized_hessians


def _sample_indices(population_size: int, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return a sorted random `fraction` of `range(population_size)`, without replacement."""
    return np.sort(rng.choice(population_size, math.ceil(fraction * population_size), replace=False, shuffle=False))


def _compute_softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of `logits[class, row]` over the classes."""
    exponentials = np.exp(logits - logits.max(axis=0))
    return exponentials / exponentials.sum(axis=0)
