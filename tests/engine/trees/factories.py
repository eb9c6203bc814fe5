"""Datasets for the tests of the trees, the search and the other learners."""

import io

import numpy as np
import pandas as pd

_WEATHER_TEXT = """outlook temperature humidity windy play
sunny hot high no no
sunny hot high yes no
overcast hot high no yes
rainy mild high no yes
rainy cool normal no yes
rainy cool normal yes no
overcast cool normal yes yes
sunny mild high no no
sunny cool normal no yes
rainy mild normal no yes
sunny mild normal yes yes
overcast mild high yes yes
overcast hot normal no yes
rainy mild high yes no"""


def build_weather_dataset():
    """Return `X` and `y` of the worked example in Quinlan's "Induction of decision trees" (1986)."""
    table = pd.read_csv(io.StringIO(_WEATHER_TEXT), sep=" ")
    return table.drop(columns="play"), table["play"]


def simulate_dataset(seed, row_count=300, missing_fraction=0.1, class_count=3):
    """Return `X`, with numeric and categorical features and missing values, and `y`, which depends on three of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "grade": rng.normal(12, 3, row_count).round(1),
            "failed": rng.poisson(1.2, row_count),
            "campus": rng.choice(["north", "south", "east"], row_count),
            "school": [f"s{school_index}" for school_index in rng.geometric(0.15, row_count)],
            "works": pd.Categorical(rng.choice(["no", "yes"], row_count), categories=["no", "unsure", "yes"]),
        }
    )
    latent_score = (X["grade"] - 12) / 3 - 0.7 * X["failed"] + (X["campus"] == "north") + rng.normal(0, 0.7, row_count)
    y = pd.Series(np.array(list("abcdef"))[pd.qcut(latent_score, class_count, labels=False)])
    return X.mask(rng.random(X.shape) < missing_fraction), y
