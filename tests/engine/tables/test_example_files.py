"""Each example file gives the result that files/README.md states."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine import read_table
from engine.messages import InputError
from engine.tables.codebook import read_codebook
from engine.tables.reading import read
from tests.shared_data import SHARED_DIRECTORY, needs_shared

EXAMPLE_FILES_DIRECTORY = Path(__file__).parent / "files"


def test_the_clean_file_has_its_stated_kinds():
    table = read_table(EXAMPLE_FILES_DIRECTORY / "clean.tsv")
    assert len(table) == 16
    assert table.attrs["identifiers"] == ["carné"]
    assert table["carné"][0] == "01201"
    assert table["nacimiento"][1] == pd.Timestamp("1996-02-14")
    assert (table["nota_admisión"][0], table["nota_admisión"].isna().sum()) == (553.17, 1)
    assert list(table["región"].cat.categories) == ["Limón", "NA", "Peñas Blancas", "San José"]


@pytest.mark.parametrize(
    "name", ["excel-unicode.txt", "excel-spanish.csv", "report.tsv", "workbook.xlsx", "question-mark.tsv", "typed.tsv"]
)
def test_the_same_table_in_another_format_reads_equal(name):
    table = read_table(EXAMPLE_FILES_DIRECTORY / name)
    pd.testing.assert_frame_equal(table, read_table(EXAMPLE_FILES_DIRECTORY / "clean.tsv"))
    assert table.attrs["identifiers"] == ["carné"]


def test_a_gzipped_file_with_accents_in_its_name_reads_the_same(tmp_path):
    (path := tmp_path / "admisión año 1.tsv.gz").write_bytes(
        gzip.compress((EXAMPLE_FILES_DIRECTORY / "clean.tsv").read_bytes())
    )
    pd.testing.assert_frame_equal(read_table(str(path)), read_table(EXAMPLE_FILES_DIRECTORY / "clean.tsv"))


def test_the_report_lists_the_skipped_lines():
    notices = read(EXAMPLE_FILES_DIRECTORY / "report.tsv").report.notices
    assert [notice.params["lines"] for notice in notices] == [[1, 2], [13, 22], [23]]


def test_the_report_lists_merged_spellings_and_missing_markers():
    columns = {column.name: column for column in read(EXAMPLE_FILES_DIRECTORY / "typed.tsv").report.columns}
    assert {merge.canonical_spelling: merge.variants for merge in columns["región"].spelling_merges} == {
        "Limón": ["Limon"],
        "San José": ["SAN JOSÉ"],
    }
    examples = columns["nota_admisión"].missing_examples
    assert [(example.text, example.count) for example in examples] == [("SIN INFORMACIÓN", 1)]


def test_the_unmerged_option_keeps_spelling_variants():
    assert "Limon" in read_table(EXAMPLE_FILES_DIRECTORY / "typed.tsv", unmerged=["REGION"])["región"].cat.categories


def test_a_repeated_header_keeps_both_columns():
    table = read_table(EXAMPLE_FILES_DIRECTORY / "same-header-twice.tsv")
    clean_table = read_table(EXAMPLE_FILES_DIRECTORY / "clean.tsv")
    assert table["región"].tolist() == clean_table["región"].tolist()
    assert table["región (2)"].tolist() == clean_table["beca"].tolist()


def test_an_extra_cell_is_reported_by_its_line():
    with pytest.raises(InputError, match=r"tables.extra_cells \(line=11,"):
        read_table(EXAMPLE_FILES_DIRECTORY / "extra-cell.tsv")


def test_a_header_alone_has_no_rows():
    with pytest.raises(InputError, match=r"tables\.no_rows"):
        read_table(EXAMPLE_FILES_DIRECTORY / "header-only.tsv")


@needs_shared
def test_the_published_dropout_file_and_its_codebook_give_the_labelled_table():
    data_directory = SHARED_DIRECTORY / "data"
    table = read_table(data_directory / "dropout/data.csv", read_codebook(data_directory / "dropout/codebook.tsv"))
    expected_table = read_table(data_directory / "tables/dropout.tsv")
    numeric_columns = table.select_dtypes("number").columns
    assert table.dtypes.equals(expected_table.dtypes)
    assert table.drop(columns=numeric_columns).equals(expected_table.drop(columns=numeric_columns))
    np.testing.assert_allclose(table[numeric_columns], expected_table[numeric_columns], rtol=1e-4)
