import io
from random import Random

import pandas as pd
import pytest

from engine import read_table
from engine.messages import InputError
from engine.tables.io.writing import to_excel_tsv, to_tsv, to_xlsx
from tests.engine.tables import factories


@pytest.mark.parametrize("seed", [*range(30), 547])
def test_a_random_table_in_a_random_dialect_reads_back_equal(seed):
    table = factories.generate_random_table(random := Random(seed))
    pd.testing.assert_frame_equal(read_table(factories.to_delimited_bytes(random, table)), factories.to_frame(table))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", [factories.write_xlsx, factories.write_xls, factories.write_ods])
def test_a_random_table_in_a_workbook_reads_back_equal(write, seed):
    table = factories.generate_random_table(random := Random(seed))
    pd.testing.assert_frame_equal(
        read_table(factories.to_workbook_bytes(random, table, write)), factories.to_frame(table)
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", [to_tsv, to_excel_tsv, to_xlsx])
def test_a_download_reads_back_equal(write, seed):
    frame = factories.to_frame(factories.generate_random_table(Random(seed)))
    pd.testing.assert_frame_equal(read_table(write(frame)), frame)


@pytest.mark.parametrize("write", [factories.write_xlsx, factories.write_xls, factories.write_ods])
def test_a_percentage_cell_reads_the_same_as_percentage_text(write):
    rows = [
        [None, "índice", "asistencia"],
        [None, 0.5, factories.PercentageCell(0.85)],
        [None, 0.25, factories.PercentageCell(0.07)],
    ]
    write(rows, file := io.BytesIO())
    assert read_table(file.getvalue()).equals(read_table("índice;asistencia\n0,5;85%\n0,25;7%\n".encode()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_non_prose_text_is_decoded(encoding):
    assert list(read_table("#;Nº;€;AÇÃO\n1;2;3;É\n".encode(encoding))) == ["#", "Nº", "€", "AÇÃO"]


@pytest.mark.filterwarnings("ignore:tables.")
@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(seed):
    random = Random(seed)
    content = bytearray(factories.to_delimited_bytes(random, factories.generate_random_table(random)))
    for _ in range(random.randint(1, 20)):
        content[random.randrange(len(content))] = random.choice(b'\t;,|"\r\n\x00-.0 a\xf1')
    try:
        assert len(read_table(bytes(content[: random.randint(1, len(content))])))
    except InputError as error:
        assert error.message.code.startswith("tables.")
