import numpy as np
import pytest

from engine import read_table
from engine.tables.leakage import find_leaks, find_leaks_by_name
from tests.datasets.factories import convert_column_types, simulate_dataset_students
from tests.shared_data import SHARED_DIRECTORY, needs_shared


@pytest.mark.parametrize(
    "header",
    [
        "Fecha de graduación",
        "ESTADO_ACTUAL",
        "current status",
        "Motivo de retiro",
        "Total de créditos",
        "FECHAGRADUACION",
        "Año de titulación",
        "Último ciclo matriculado",
    ],
)
def test_a_post_outcome_header_is_flagged(header):
    assert find_leaks_by_name([header])


@pytest.mark.parametrize(
    "header",
    ["Estado civil", "High school graduation year", "Año de graduación del colegio", "Nota de admisión", "Titulación"],
)
def test_an_admission_time_header_is_not_flagged(header):
    assert not find_leaks_by_name([header])


def test_columns_are_flagged_by_values_or_missingness_regardless_of_name():
    frame = simulate_dataset_students()
    is_leaver = frame["outcome"] == "leaves"
    frame = convert_column_types(
        frame.assign(
            a=np.where(is_leaver, "X", "Y"), b=frame["age"].where(~is_leaver), c=frame["grade"] + 20 * is_leaver
        )
    )
    assert {leak.column: leak.reason.code for leak in find_leaks(frame, "outcome")} == {
        "a": "tables.leak_by_values",
        "b": "tables.leak_by_emptiness",
        "c": "tables.leak_by_values",
    }


@needs_shared
@pytest.mark.parametrize("name", ["dropout", "school-mat"])
def test_tables_without_leakage_have_no_flagged_columns(name):
    table = read_table(SHARED_DIRECTORY / f"data/tables/{name}.tsv")
    assert not find_leaks(table, table.columns[-1])
