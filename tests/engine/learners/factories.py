"""Simulated datasets for the learner tests."""

import numpy as np
import pandas as pd


def simulate_mixed_dataset(row_count=200, seed=0):
    """Return `X` with a number, a category and a date, each 4% missing, and `y`, which depends on the first two."""
    rng = np.random.default_rng(seed)
    grade = rng.normal(7, 1.5, row_count).round(1)
    school = rng.choice(["private", "public", "technical"], row_count)
    is_leaver = grade + 1.5 * (school == "private") + rng.normal(0, 0.5, row_count) < 7
    birth_dates = pd.Timestamp("2000-01-01") + pd.to_timedelta(rng.integers(900, size=row_count), unit="D")
    frame = pd.DataFrame({"grade": grade, "school": school, "born": birth_dates})
    return frame.mask(rng.random(frame.shape) < 0.04), pd.Series(np.where(is_leaver, "leaves", "stays"))


def simulate_xor_dataset(row_count=400, seed=0):
    """Return `X` and `y`, where `y` is `a == b`, so that no feature is informative alone."""
    frame = pd.DataFrame(
        np.random.default_rng(seed).choice(["x", "y"], (row_count, 4)), columns=["noise", "a", "more", "b"]
    )
    return frame, frame["a"] == frame["b"]
