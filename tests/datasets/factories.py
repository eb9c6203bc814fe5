import numpy as np
import pandas as pd

from retention.datasets.models import DatasetRecipe
from retention.datasets.tables import save_dataset_table
from retention.storage.files import save_frame


def simulate_dataset_students(row_count=200, seed=1):
    """Return `row_count` simulated students. The probability of leaving is 0.8 if `grade` < 6, else 0.15."""
    rng = np.random.default_rng(seed)
    grade = rng.uniform(4, 10, row_count).round(1)
    return convert_column_types(
        pd.DataFrame(
            {
                "student": [f"S{index:05}" for index in range(row_count)],
                "age": rng.integers(17, 30, row_count).astype(float),
                "grade": grade,
                "region": rng.choice(["North", "South", "East"], row_count),
                "scholarship": rng.choice(["yes", "no"], row_count),
                "outcome": np.where(rng.random(row_count) < np.where(grade < 6, 0.8, 0.15), "leaves", "continues"),
            }
        )
    )


def convert_column_types(frame):
    """Return `frame` typed as `read_table` would: text columns become categories, except identifiers."""
    identifiers = frame.attrs.get("identifiers", [name for name in frame if name == "student"])
    text_columns = [name for name in frame.select_dtypes(["str", "object", "bool"]) if name not in identifiers]
    frame = frame.astype(dict.fromkeys(text_columns, "str")).astype(dict.fromkeys(text_columns, "category"))
    frame.attrs["identifiers"] = identifiers
    return frame


def create_ready_dataset(
    programme_fixture, frame=None, *, name="Students", steps=(), origin=None, current_students=None
):
    """Create a ready dataset from `frame` (simulated students by default), without uploads or a job."""
    dataset = programme_fixture.programme.datasets.create(
        user=programme_fixture.analyst,
        name=name,
        recipe=DatasetRecipe(steps=list(steps)),
        origin=origin,
        current_table=None
        if current_students is None
        else save_frame(programme_fixture.programme, convert_column_types(current_students)),
    )
    save_dataset_table(dataset, simulate_dataset_students() if frame is None else convert_column_types(frame))
    return dataset
