"""Fit one part of a study: its preparation steps, attribute search and tree, on that part's training rows only."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from engine.core import EncodedTable, Key, encode_table
from engine.learners import build_study_estimator
from engine.messages import ProgressCallback, discard_progress
from engine.search import AttributeSearch
from engine.studies.design import StudyDesign
from engine.studies.log_messages import build_part_log_message, wrap_search_progress
from engine.studies.results import (
    SearchResult,
    StudyModel,
)
from engine.studies.settings import SearchSettings
from engine.tables import PreparationStep, apply_steps, fit_steps, has_learned_steps
from engine.trees import Tree


@dataclass(frozen=True)
class FittedPart:
    """The model fitted on `StudyDesign.training_sets[index]`.

    After a search, `all_attributes_model` is the same learner fitted on every attribute.
    """

    index: Annotated[int, Key("number")]
    model: Annotated[StudyModel, Key("model")]
    search: Annotated[SearchResult | None, Key("search")] = None
    all_attributes_model: Annotated[StudyModel | None, Key("unsearched")] = None


class PartFitter:
    """Fits the parts of one design. Threads may share an instance.

    The table is encoded once, unless a preparation step learns from the training rows.
    """

    def __init__(self, design: StudyDesign) -> None:
        self.design = design
        self._features = design.table.drop(columns=design.settings.outcome)
        self._shared_encoding = None if has_learned_steps(design.steps) else self._encode_features(self._features)

    def fit(
        self, part_index: int, progress: ProgressCallback = discard_progress, thread_count: int | None = None
    ) -> FittedPart:
        """Fit part `part_index`. `thread_count` limits the threads of its attribute search."""
        design, settings = self.design, self.design.settings
        train_indices = design.training_sets[part_index]
        steps, encoded_table = self.build_training_data(train_indices)
        y_true = design.y_true[train_indices]

        def build_model(fitted_estimator: Any, attribute_names: list[str]) -> StudyModel:
            tree = _expand_tree_classes(fitted_estimator.tree_, design.classes)
            return StudyModel(settings.outcome, steps, attribute_names, tree)

        estimator = build_study_estimator(settings.learner, settings.options, settings.seed)
        all_attributes_model = build_model(estimator.fit(encoded_table, y_true), design.attribute_names)
        if design.search is None:
            progress(1, build_part_log_message(design, part_index, None))
            return FittedPart(part_index, all_attributes_model)
        attribute_search = self._build_attribute_search(design.search, estimator, thread_count)
        search_progress = wrap_search_progress(design, part_index, progress)
        fitted_search = attribute_search.fit(encoded_table, y_true, progress=search_progress)
        selected_attributes = list(fitted_search.chosen_)
        progress(1, build_part_log_message(design, part_index, selected_attributes))
        search_result = SearchResult(
            fitted_search.method_,
            selected_attributes,
            float(fitted_search.best_score_),
            int(fitted_search.n_subsets_),
            fitted_search.by_size_,
        )
        model = build_model(fitted_search, selected_attributes)
        return FittedPart(part_index, model, search_result, all_attributes_model)

    def build_training_data(self, train_indices: np.ndarray) -> tuple[list[PreparationStep], EncodedTable]:
        """Return the steps fitted on the rows at `train_indices`, and those rows prepared and encoded."""
        if self._shared_encoding is None:
            return self._encode_features(self._features.iloc[train_indices])
        steps, encoded_table = self._shared_encoding
        return steps, encoded_table.take_rows(train_indices)

    def _encode_features(self, frame: pd.DataFrame) -> tuple[list[PreparationStep], EncodedTable]:
        steps = fit_steps(self.design.steps, frame)
        return steps, encode_table(apply_steps(steps, frame)[self.design.attribute_names])

    def _build_attribute_search(self, search: SearchSettings, estimator: Any, thread_count: int | None) -> Any:
        return AttributeSearch(
            estimator,
            method=search.method,
            scoring=search.scoring,
            keep=search.keep,
            target_class=None if search.recall_class is None else self.design.classes.index(search.recall_class),
            random_state=self.design.settings.seed,
            n_jobs=thread_count,
        )


def _expand_tree_classes(tree: Tree, classes: list[str]) -> Tree:
    """Return `tree` with its class indices replaced by the names in `classes`, and one column per class.

    A rare class that is absent from the training set gets a column of zeros.
    """
    class_mapping = np.eye(len(classes))[[int(index) for index in tree.classes]]
    return replace(
        tree, classes=classes, counts=tree.counts @ class_mapping, probabilities=tree.probabilities @ class_mapping
    )
