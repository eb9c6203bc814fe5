import io

import openpyxl
import pandas as pd

from engine import read_table
from engine.tables.io.writing import to_excel_tsv, to_xlsx

FORMULAS = ["=1+1", "+34", "-x", "@SUM(A1)"]
FRAME = pd.DataFrame({"=name": pd.Categorical(FORMULAS), "grade": [7.5, -2, None, 1.234]})


def test_text_that_looks_like_a_formula_stays_text_in_a_workbook():
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(FRAME))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=name", *FORMULAS]]
    assert [cell.value for cell in sheet["B"][1:]] == [7.5, -2, None, 1.234]


def test_an_excel_tsv_escapes_formulas_and_has_decimal_commas():
    content = to_excel_tsv(FRAME)
    assert content.decode("utf-16").splitlines()[:3] == ["'=name\tgrade", "'=1+1\t7,5", "'+34\t-2"]
    assert read_table(content)["=name"].tolist() == FORMULAS
