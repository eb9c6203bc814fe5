"""Factories for small trees with categorical, numeric and date splits and missing values."""

from functools import cache

import numpy as np
import pandas as pd

from engine import C45, ID3, ReadableTree

LEARNER_FACTORIES = {
    "c45": lambda: C45(confidence=0.5, min_leaf=1),
    "id3": ID3,
    "readable": lambda: ReadableTree(shrinkage=1),
}


def simulate_district_students(row_count=300, seed=0, district_count=12, missing_fraction=0.05):
    rng = np.random.default_rng(seed)
    district = np.minimum(rng.geometric(3 / district_count, row_count), district_count)
    grade = rng.uniform(0, 10, row_count).round(1)
    born = rng.integers(10_000, 12_000, row_count)
    risk = 0.15 + 0.4 * (district % 3 == 0) + 0.3 * (grade < 4) + 0.15 * (born < 10_500)
    frame = pd.DataFrame(
        {
            "district": pd.Categorical([f"District {district_number:03}" for district_number in district]),
            "grade": grade,
            "born": pd.to_datetime(born, unit="D").astype("datetime64[s]"),
        }
    ).mask(rng.random((row_count, 3)) < missing_fraction)
    return frame.assign(outcome=pd.Categorical(np.where(rng.random(row_count) < risk, "leaves", "stays")))


@cache
def fit_district_tree(learner, **table_options):
    frame = simulate_district_students(**table_options)
    return LEARNER_FACTORIES[learner]().fit(frame.drop(columns="outcome"), frame["outcome"]).tree_
