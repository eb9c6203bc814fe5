import pandas as pd
import pytest

from engine import read_table
from engine.messages import InputError
from engine.tables.codebook import Codebook, CodebookEntry, read_codebook
from engine.tables.io.base import ReadOptions
from engine.tables.reading import read, require_unambiguous_table

GRADES = [f"{5 + step / 8:.2f}" for step in range(30)]


def read_single_column(cells, header="x", codebook=None, **options):
    text = f"{header}\tsede\n" + "".join(f"{cell}\tSur\n" for cell in cells)
    return read(text.encode(), ReadOptions(**options), codebook)


def read_column_values(cells, header="x", **options):
    column = require_unambiguous_table(read_single_column(cells, header, **options)).iloc[:, 0]
    return column.astype(object).where(column.notna(), None).tolist()


@pytest.mark.parametrize(
    ("cells", "expected_numbers"),
    [
        (["1.234,5", "7,25"], [1234.5, 7.25]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["1 234,5", "7.5"], [1234.5, 7.5]),
        (["85%", "7,5 %"], [85, 7.5]),
        (["85%", "0,07"], [85, 7]),
        (["₡ 1.500,00", "¢20", "30 USD", "18 años"], [1500, 20, 30, 18]),
        (["5", "(12,5)", "12,50-", "−3"], [5, -12.5, -12.5, -3]),
        (["640", "６４０", "'640", '="640"'], [640] * 4),
        (["7", "?", "-", "N/A", "NULL", "SIN INFORMACIÓN", "S/I"], [7, *[None] * 6]),
    ],
)
def test_number_formats_are_parsed(cells, expected_numbers):
    assert read_column_values(cells) == expected_numbers
    # With over 400 distinct texts, `match_pattern` uses Arrow instead of `re`.
    if "85%" not in cells:
        assert read_column_values([*cells, *range(500)])[: len(cells)] == expected_numbers


def test_an_ambiguous_decimal_separator_requires_an_option():
    with pytest.raises(InputError, match=r"ambiguous_number .*'1.234', line=2"):
        read_column_values(["1.234", "2.500"])
    assert read_column_values(["1.234", "2.500"], decimal=",") == [1234, 2500]
    assert read_column_values(["1.234", "2.500"], decimal=".") == [1.234, 2.5]


def test_unparsed_cells_and_outliers_are_reported_and_the_column_stays_numeric():
    column = read_single_column([*GRADES, "NSP", "NSP", "13666666666666600"], "nota").report.columns[0]
    assert column.kind == "number"
    assert [(example.text, example.count, example.first_line) for example in column.invalid_examples] == [
        ("NSP", 2, 32)
    ]
    assert [example.text for example in column.outlier_examples] == ["13666666666666600"]


@pytest.mark.parametrize(
    ("cells", "expected_dates"),
    [
        (["03/04/1998", "25/04/1998"], ["1998-04-03", "1998-04-25"]),
        (["03/04/1998", "04/25/1998"], ["1998-03-04", "1998-04-25"]),
        (["03/04/98", "1998-04-05 10:30:00"], ["1998-04-03", "1998-04-05"]),
        (["3 de abril del 1998", "April 3rd, 1998", "03APR1998:00:00:00", "vie, 3 abr 1998"], ["1998-04-03"] * 4),
        (["03-ABR-98 12.00.00.000000 AM"], ["1998-04-03"]),
        (["35888", "19980403", "03041998"], ["1998-04-03"] * 3),
        (["03/04/1998", "01/01/1900", "9999-12-31", "00/00/0000"], ["1998-04-03", None, None, None]),
    ],
)
def test_dates_keep_one_order_in_a_column(cells, expected_dates):
    assert read_column_values(cells, "fecha") == [date and pd.Timestamp(date) for date in expected_dates]


def test_dates_with_swapped_day_and_month_are_restored():
    swapped_dates = [f"1998-03-0{month}" for month in range(4, 8)]
    text_dates = [f"25/0{month}/1998" for month in range(4, 8)]
    assert read_column_values(swapped_dates + text_dates) == [
        pd.Timestamp(1998, month, day) for day in (3, 25) for month in range(4, 8)
    ]
    assert [notice.code for notice in read_single_column(swapped_dates + text_dates).report.notices] == [
        "tables.dates_restored"
    ]
    assert read_column_values([*swapped_dates, *text_dates, "1998-03-20"])[0] == pd.Timestamp("1998-03-04")


def test_read_table_warns_about_invalid_cells():
    with pytest.warns(UserWarning, match=r"odd_cells .*'NSP'.*line=32"):
        read_table("\n".join(["nota", *GRADES, "NSP"]).encode())


def test_a_dash_is_a_missing_identifier():
    assert read_column_values(["B401", "-", "B402", "-", "B403"], "carné") == ["B401", None, "B402", None, "B403"]


def test_mixed_date_orders_raise_an_error():
    with pytest.raises(InputError, match="mixed_dates"):
        read_column_values(["25/04/1998", "04/25/1998"])


def test_only_spellings_of_one_word_merge():
    cells = ["A+", "A-", "A", "NA", "San José", "San José", "SAN  JOSE", "1 2", "12"]
    assert read_column_values(cells) == [*cells[:6], "San José", "1 2", "12"]


@pytest.mark.parametrize(
    ("header", "cells", "expected_kind"),
    [
        ("Número de curso", [1001, 1002] * 6, "category"),
        ("Categoría de beca", [0, 5] * 6, "category"),
        ("Grupo familiar", [3, 5] * 6, "number"),
        ("Periodo", ["2015.1", "2015.2"] * 6, "category"),
        ("aula", ["1E1", "2E3"] * 6, "category"),
        ("Número de control", range(20150, 20190, 3), "identifier"),
        ("Desertó", [0, 1] * 6, "category"),
        ("hijos", [0, 1, 2, 3] * 12 + ["dos"] * 3, "number"),
        ("hijos", [0, 1, 2, "3 o más"] * 6, "category"),
        ("1er Apellido", ["Mora", "Sol"] * 6, "identifier"),
        ("NOM_ALUMNO", ["Ana", "Luis"] * 6, "identifier"),
        ("Nombre del colegio", ["Sol", "Luna"] * 6, "category"),
        ("Cédula del beneficiario", [7654321, 123456789, 45678901], "identifier"),
        ("Tipo de documento", ["CC", "TI"] * 6, "category"),
        ("Celular", ["Sí", "No"] * 6, "category"),
        ("contacto", ["a@example.org", "b@example.org"], "identifier"),
        ("Matrícula", [150000, 185000] * 6, "number"),
        ("Arancel", range(120350, 990000, 50021), "number"),
        ("Language", range(40, 60), "number"),
        ("Years in college", [1, 2, 3] * 4, "number"),
        ("Employment status", [1, 2, 3] * 4, "category"),
        ("Forma de ingresso", [1, 2, 3] * 4, "category"),
        ("Programa avance", range(40, 70), "number"),
        ("SNIES", [1105, 2213, 3301] * 12, "category"),
        ("D.N.I.", [7654321, 23456789, 45678901], "identifier"),
        ("CODCARRERA", [101, 205] * 6, "category"),
        ("Nome da mãe", ["Ana Sá", "Bia Melo"] * 6, "identifier"),
        ("x", range(900, 1300, 2), "identifier"),
        ("x", ["12.345.678-K", "9.876.543-2"], "identifier"),
    ],
)
def test_kinds_are_proposed_from_header_and_values(header, cells, expected_kind):
    assert read_single_column(cells, header).report.columns[0].kind == expected_kind


def test_codes_are_independent_of_number_formatting():
    assert (
        read_column_values(["9,254", "171"], "Course")
        == read_column_values(["9254.0", "171.0"], "Course")
        == ["9254", "171"]
    )


def test_rounded_identifiers_give_a_notice():
    notices = read_single_column(["2,01501E+11", "2,01502E+11"], "carné").report.notices
    assert [notice.code for notice in notices] == ["tables.rounded_identifiers"]


def test_a_codebook_labels_codes_and_unlabelled_codes_are_reported():
    codebook = read_codebook("Columna;Código;Etiqueta\nADMISION;01;Examen\n;2;Traslado\n".encode())
    assert codebook == Codebook([CodebookEntry("ADMISION", "01", "Examen"), CodebookEntry("ADMISION", "2", "Traslado")])
    read_result = read_single_column([1, 2, 3], "Admisión", codebook)
    assert read_result.frame["Admisión"].tolist() == ["Examen", "Traslado", "3"]
    assert read_result.report.columns[0].unlabelled_codes == ["3"]
