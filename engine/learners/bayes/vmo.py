"""`BayesVMO`: the search for a Bayesian network's structure by variable mesh optimization (VMO)."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from random import Random
from typing import NamedTuple

import numpy as np

from engine.learners.bayes.discretization import DiscreteTrainingSet
from engine.learners.bayes.estimators import K2, TAN, NaiveBayes, NetworkClassifier
from engine.learners.bayes.kernels import compute_held_out_probabilities
from engine.learners.bayes.network import PRIOR_SAMPLE_SIZE, PSEUDOCOUNT, NetworkStructure
from engine.messages import ProgressCallback, discard_progress

FITNESS_FOLD_COUNT = 10
MAX_FITNESS_ROW_COUNT = 5000  # a larger table is scored on a random sample of this size
MAX_FITNESS_CACHE_BYTES = 48 * 1024**2
ARC_PENALTY = 3.0  # nats of log-likelihood, for each arc that differs from naive Bayes

LOCAL_SEARCH_BUDGET_FRACTION = 0.025  # spent in each round on single-arc changes to the fittest structure
MAX_STALE_ROUNDS = 4  # the search stops after this many consecutive rounds that each gain less than one nat

# (parent, child). The pair (child, child) denotes the removal of the arc from the class to `child`.
type NetworkArc = tuple[int, int]
type MutableStructure = list[tuple[int, ...] | None]


class ScoredStructure(NamedTuple):
    """A structure and its fitness.

    `log_joint[class, row]` is the held-out log-probability of the row's values and the class, up to a constant per row.
    """

    fitness: float
    structure: NetworkStructure
    log_joint: np.ndarray


class BayesVMO(NetworkClassifier):
    """A Bayesian network classifier whose structure is searched by variable mesh optimization.

    The population starts from naive Bayes, TAN and K2. docs/comparing.md lists the differences from the published
    algorithm.

    Parameters
    ----------
    mesh_size : int, default=12
        The number of structures in the population. At least 2.
    neighbours : int, default=3
        Each structure is combined with the fittest of this many nearest structures.
    budget : int, default=10000
        The maximum number of fitness evaluations. At least 3.
    max_parents : int, default=3
        The maximum number of parents of a feature, not counting the class.
    random_state : int or None, default=0
        The seed of the folds and of the search.

    Attributes
    ----------
    network_ : BayesianNetwork
        The fitted network.
    size_ : int
        The number of arcs, including those from the class.
    n_evaluations_ : int
        The number of fitness evaluations. Not set if every feature is constant after discretization.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(
        self,
        mesh_size: int = 12,
        neighbours: int = 3,
        budget: int = 10_000,
        max_parents: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.mesh_size = mesh_size
        self.neighbours = neighbours
        self.budget = budget
        self.max_parents = max_parents
        self.random_state = random_state

    def fit_structure(self, discrete_set: DiscreteTrainingSet, progress: ProgressCallback) -> NetworkStructure:
        for name, minimum in {"mesh_size": 2, "neighbours": 1, "budget": 3, "max_parents": 1}.items():
            self._require_in_range(name, minimum, is_integer=True)
        if not discrete_set.cardinalities:
            return ()
        rng = np.random.default_rng(self.random_state)
        operators = StructureOperators(discrete_set, int(self.max_parents), Random(rng.bytes(8)))
        optimizer = MeshOptimizer(
            StructureScorer(discrete_set, rng), operators, int(self.mesh_size), int(self.neighbours), int(self.budget)
        )
        initial_estimators = [NaiveBayes(), TAN(), K2(min(self.max_parents, K2().max_parents))]
        best_structure = optimizer.find_best_structure(
            [estimator.fit_structure(discrete_set, discard_progress) for estimator in initial_estimators], progress
        )
        self.n_evaluations_ = optimizer.n_evaluations
        return best_structure


class StructureScorer:
    """Computes the cross-validated fitness of structures from cached terms, one per feature and set of parents."""

    def __init__(self, discrete_set: DiscreteTrainingSet, rng: np.random.Generator) -> None:
        rows = rng.permutation(len(discrete_set.y_true))[:MAX_FITNESS_ROW_COUNT]
        rows_sorted_by_class = rows[np.argsort(discrete_set.y_true[rows], kind="stable")]
        folds = [rows_sorted_by_class[fold::FITNESS_FOLD_COUNT] for fold in range(FITNESS_FOLD_COUNT)]
        self._discrete_set = discrete_set = discrete_set.take_rows(np.concatenate(folds))
        self._true_class_offsets = discrete_set.y_true.astype(np.intp) * len(rows) + np.arange(len(rows))
        self._weights = discrete_set.sample_weight / discrete_set.sample_weight.mean()
        fold_starts = np.cumsum([0, *map(len, folds)])
        self._naive_likelihoods = [
            _compute_likelihoods(discrete_set, fold_starts, child, (), None)
            for child in range(len(discrete_set.cardinalities))
        ]
        cache_size = MAX_FITNESS_CACHE_BYTES // (4 * len(discrete_set.classes) * len(rows))
        self._get_log_likelihoods = lru_cache(cache_size)(
            partial(_compute_log_likelihoods, discrete_set, fold_starts, self._naive_likelihoods)
        )
        log_priors = np.log(discrete_set.class_counts + PSEUDOCOUNT).astype(np.float32)
        self._empty_structure = ScoredStructure(
            0.0, (None,) * len(discrete_set.cardinalities), np.tile(log_priors[:, None], len(rows))
        )

    def score_structure(self, structure: NetworkStructure, reference: ScoredStructure | None = None) -> ScoredStructure:
        """Score `structure` by the held-out log-likelihood of the true classes, minus `ARC_PENALTY` per changed arc.

        Only the features whose parents differ from those in `reference` are recomputed.
        """
        reference = reference or self._empty_structure
        log_joint, n_changed_arcs = reference.log_joint.copy(), 0
        for child, (old_parents, new_parents) in enumerate(zip(reference.structure, structure, strict=True)):
            n_changed_arcs += 1 if new_parents is None else len(new_parents)
            if old_parents != new_parents:
                if old_parents is not None:
                    log_joint -= self._get_log_likelihoods(child, old_parents)
                if new_parents is not None:
                    log_joint += self._get_log_likelihoods(child, new_parents)
        log_joint -= log_joint.max(axis=0)
        log_likelihoods = log_joint.take(self._true_class_offsets) - np.log(np.exp(log_joint).sum(axis=0))
        return ScoredStructure(
            float(log_likelihoods @ self._weights) - ARC_PENALTY * n_changed_arcs, structure, log_joint
        )


def _compute_log_likelihoods(
    discrete_set: DiscreteTrainingSet,
    fold_starts: np.ndarray,
    naive_likelihoods: list[np.ndarray],
    child: int,
    parents: tuple[int, ...],
) -> np.ndarray:
    if not parents:
        return np.log(naive_likelihoods[child])
    return np.log(_compute_likelihoods(discrete_set, fold_starts, child, parents, naive_likelihoods[child]))


def _compute_likelihoods(
    discrete_set: DiscreteTrainingSet,
    fold_starts: np.ndarray,
    child: int,
    parents: tuple[int, ...],
    prior: np.ndarray | None,
) -> np.ndarray:
    """Return the held-out P(value of `child` | class, `parents`) of each row, as `[class, row]`.

    Smoothing matches `NetworkNode.probability_table`. `prior` is the result for no parents, or None to compute that.
    """
    cardinality, n_classes = discrete_set.cardinalities[child], len(discrete_set.classes)
    configurations, n_configurations = discrete_set.encode_configurations(parents, include_class=False)
    likelihoods = (
        np.full((n_classes, len(configurations)), 1 / cardinality, dtype=np.float32) if prior is None else prior.copy()
    )
    prior_weight = PSEUDOCOUNT * cardinality if prior is None else PRIOR_SAMPLE_SIZE
    counts = np.zeros((n_configurations, cardinality + 1, n_classes))
    compute_held_out_probabilities(
        configurations,
        discrete_set.value_indices[child],
        discrete_set.y_true,
        discrete_set.sample_weight,
        fold_starts,
        counts,
        prior_weight,
        likelihoods,
    )
    return likelihoods


def get_changed_arcs(structure: NetworkStructure) -> frozenset[NetworkArc]:
    """Return the arcs by which `structure` differs from naive Bayes.

    The symmetric difference of two such sets is the arcs that only one of the two structures has.
    """
    return frozenset(
        (parent, child)
        for child, parents in enumerate(structure)
        for parent in ((child,) if parents is None else parents)
    )


class StructureOperators:
    """The random operators that create structures. None creates a cycle or exceeds the parent or table limits."""

    def __init__(self, discrete_set: DiscreteTrainingSet, max_parents: int, rng: Random) -> None:
        self._discrete_set, self._max_parents, self._rng = discrete_set, max_parents, rng

    def generate_random_structure(self) -> NetworkStructure:
        """Return naive Bayes with random arcs added until one is rejected."""
        structure_draft: MutableStructure = [()] * len(self._discrete_set.cardinalities)
        while self._try_add_arc(structure_draft, *self._rng.choices(self._discrete_set.linkable_features, k=2)):
            pass
        return tuple(structure_draft)

    def combine_structures(self, first: NetworkStructure, second: NetworkStructure) -> NetworkStructure:
        """Return the union or the symmetric difference, with equal probability, of the structures' changed arcs."""
        first_arcs, second_arcs = get_changed_arcs(first), get_changed_arcs(second)
        arcs = sorted(first_arcs | second_arcs if self._rng.random() < 0.5 else first_arcs ^ second_arcs)
        self._rng.shuffle(arcs)
        structure_draft: MutableStructure = [()] * len(first)
        for parent, child in arcs:
            if parent == child:
                structure_draft[child] = None
            else:
                self._try_add_arc(structure_draft, parent, child)
        return tuple(structure_draft)

    def iter_shuffled_arcs(self) -> Iterator[NetworkArc]:
        """Yield all possible arcs endlessly, reshuffled on each pass.

        Arcs from the class are few but influential, so they are repeated within a pass.
        """
        linkable_features = self._discrete_set.linkable_features
        arcs = [(parent, child) for parent in linkable_features for child in linkable_features if parent != child]
        class_arcs = [(child, child) for child in range(len(self._discrete_set.cardinalities))]
        arcs += class_arcs * (1 + len(linkable_features) // 8)
        while True:
            self._rng.shuffle(arcs)
            yield from arcs

    def toggle_arc(self, structure: NetworkStructure, parent: int, child: int) -> NetworkStructure:
        """Return `structure` with the arc removed if present and added otherwise, or unchanged if it cannot be added.

        A new arc replaces its reverse, and a random parent of `child` if that already has `max_parents`.
        """
        structure_draft, parents = list(structure), structure[child]
        if parent == child:
            structure_draft[child] = () if parents is None else None
        elif parents and parent in parents:
            structure_draft[child] = _remove_parent(parents, parent)
        else:
            if parents and len(parents) == self._max_parents:
                structure_draft[child] = _remove_parent(parents, self._rng.choice(parents))
            if grandparents := structure_draft[parent]:
                structure_draft[parent] = _remove_parent(grandparents, child)
            if not self._try_add_arc(structure_draft, parent, child):
                return structure
        return tuple(structure_draft)

    def _try_add_arc(self, structure_draft: MutableStructure, parent: int, child: int) -> bool:
        """Add the arc unless it exists, creates a cycle or exceeds a limit. Return True if it was added."""
        parents = structure_draft[child] or ()
        if parent in parents or len(parents) >= self._max_parents or _is_descendant(structure_draft, parent, child):
            return False
        if not self._discrete_set.is_within_table_limit(child, parent, *parents):
            return False
        structure_draft[child] = tuple(sorted((*parents, parent)))
        return True


def _remove_parent(parents: tuple[int, ...], removed_parent: int) -> tuple[int, ...]:
    return tuple(parent for parent in parents if parent != removed_parent)


def _is_descendant(structure_draft: MutableStructure, node: int, ancestor: int) -> bool:
    """Return True if `node` is `ancestor` or one of its descendants."""
    stack, visited_nodes = [node], set()
    while stack:
        if (node := stack.pop()) == ancestor:
            return True
        if node not in visited_nodes:
            visited_nodes.add(node)
            stack += structure_draft[node] or ()
    return False


class MeshOptimizer:
    """Runs VMO with at most `budget` fitness evaluations. A population is always sorted fittest first."""

    def __init__(
        self, scorer: StructureScorer, operators: StructureOperators, mesh_size: int, n_neighbours: int, budget: int
    ) -> None:
        self._scorer, self._operators, self._mesh_size, self._n_neighbours = scorer, operators, mesh_size, n_neighbours
        self._budget, self.n_evaluations = budget, 0
        self._arcs = operators.iter_shuffled_arcs()

    def find_best_structure(
        self, initial_structures: Iterable[NetworkStructure], progress: ProgressCallback
    ) -> NetworkStructure:
        """Evolve `initial_structures` until the budget is spent or the fitness stalls, and return the fittest."""
        population = self._select_population([self._score_structure(structure) for structure in initial_structures])
        stale_round_count = 0
        while self.n_evaluations < self._budget and stale_round_count < MAX_STALE_ROUNDS:
            progress(self.n_evaluations / self._budget, None)
            best_individual = population[0]
            population = self._select_population(
                [*population, *self._expand_population(population), self._run_local_search(best_individual)]
            )
            stale_round_count = stale_round_count + 1 if population[0].fitness < best_individual.fitness + 1 else 0
        return population[0].structure

    def _score_structure(
        self, structure: NetworkStructure, reference: ScoredStructure | None = None
    ) -> ScoredStructure:
        self.n_evaluations += 1
        return self._scorer.score_structure(structure, reference)

    def _expand_population(self, population: list[ScoredStructure]) -> Iterator[ScoredStructure]:
        """Yield the offspring of three kinds of pairs.

        Each individual is combined with its fittest neighbour and with the overall fittest, and the most central
        individuals with the most peripheral.
        """
        arc_sets = [get_changed_arcs(individual.structure) for individual in population]
        distances = np.array([[len(first_arcs ^ partner) for partner in arc_sets] for first_arcs in arc_sets])
        neighbour_indices = np.argsort(distances, axis=1, kind="stable")[:, 1 : self._n_neighbours + 1]
        centrality_order = np.argsort(distances.sum(axis=1), kind="stable").tolist()
        pairs = [(index, int(neighbours.min())) for index, neighbours in enumerate(neighbour_indices)]
        pairs += [(index, 0) for index in range(1, len(population))]
        pairs += zip(centrality_order[: len(population) // 2], centrality_order[::-1], strict=False)
        for index, partner in pairs[: self._budget - self.n_evaluations]:
            yield self._score_structure(
                self._operators.combine_structures(population[index].structure, population[partner].structure),
                population[index],
            )

    def _run_local_search(self, best_individual: ScoredStructure) -> ScoredStructure:
        """Hill-climb from `best_individual` by toggling single arcs, and return the result."""
        for _ in range(min(int(LOCAL_SEARCH_BUDGET_FRACTION * self._budget), self._budget - self.n_evaluations)):
            candidate = self._score_structure(
                self._operators.toggle_arc(best_individual.structure, *next(self._arcs)), best_individual
            )
            best_individual = candidate if candidate.fitness > best_individual.fitness else best_individual
        return best_individual

    def _select_population(self, population: list[ScoredStructure]) -> list[ScoredStructure]:
        """Keep the `mesh_size` fittest, drop those too close to a fitter one, and refill with random structures."""
        min_distance = max(1, len(population[0].structure) / 4 * (1 - self.n_evaluations / self._budget))
        survivors: dict[frozenset, ScoredStructure] = {}
        for individual in _sort_by_fitness(population)[: self._mesh_size]:
            arcs = get_changed_arcs(individual.structure)
            if all(len(arcs ^ survivor_arcs) >= min_distance for survivor_arcs in survivors):
                survivors[arcs] = individual
        n_vacancies = min(self._mesh_size - len(survivors), self._budget - self.n_evaluations)
        new_individuals = [
            self._score_structure(self._operators.generate_random_structure()) for _ in range(n_vacancies)
        ]
        return _sort_by_fitness([*survivors.values(), *new_individuals])


def _sort_by_fitness(population: list[ScoredStructure]) -> list[ScoredStructure]:
    return sorted(population, key=lambda individual: -individual.fitness)
