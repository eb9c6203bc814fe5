"""Random tables, and writers that save them in the dialects and workbook formats of real exports."""

import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

CATEGORY_VALUES = [
    "Limón",
    "Peñas Blancas",
    "NA",
    "San José, centro",
    'Liceo "El Sol"',
    "a;b",
    "dos\nlíneas",
    "A+",
    "A-",
    "O'Neil",
]
MONTH_ABBREVIATIONS = ["ene", "feb", "mar", "abr", "may", "jun", "jul", "ago", "sep", "oct", "nov", "dic"]
DATE_FORMATTERS = [
    lambda date: date.isoformat(),
    lambda date: date.strftime("%d/%m/%Y"),
    lambda date: f"{date.day}/{date.month}/{date.year} 0:00",
    lambda date: date.strftime("%d.%m.%Y"),
    lambda date: f"{date.day}-{MONTH_ABBREVIATIONS[date.month - 1]}-{date.year}",
]


class PercentageCell(float):
    """A number that a workbook shows as a percentage."""


def generate_random_table(random):
    """Return `{header: list of Python values}`, with None for a missing value."""
    row_count = random.randint(12, 40)

    def generate_column(generate_cell):
        return [None if row and random.random() < 0.1 else generate_cell() for row in range(row_count)]

    regions = random.sample(CATEGORY_VALUES, 4)
    columns = {
        "nota admisión": generate_column(lambda: random.randint(1, 9999) / 100),
        "saldo": generate_column(lambda: random.randint(-(10**8), 10**8) / 100),
        "edad": generate_column(lambda: float(random.randint(17, 30))),
        "nacimiento": generate_column(lambda: datetime.date(1990, 1, 1) + datetime.timedelta(random.randint(0, 4000))),
        "región": generate_column(lambda: random.choice(regions)),
    }
    columns = dict(random.sample(list(columns.items()), random.randint(1, len(columns))))
    columns["situación"] = [random.choice(["continúa", "no continúa"]) for _ in range(row_count)]
    return {"carné": [f"{student_id:06}" for student_id in random.sample(range(99999), row_count)], **columns}


def to_frame(table):
    """Return the typed frame that `read_table` is expected to give for `table`."""
    dtypes = {str: "category", float: "float64", datetime.date: "datetime64[s]"}
    columns = {name: pd.Series(cells).astype(dtypes[type(cells[0])]) for name, cells in table.items()}
    return pd.DataFrame(columns | {"carné": pd.Series(table["carné"], dtype="str")})


def add_titles_and_footers(random, header, rows, *, is_padded):
    def build_row(*cells):
        return [*cells, *[None] * (len(header) - len(cells) if is_padded else 0)]

    titles = [build_row("Universidad, sede central"), build_row("Informe de estudiantes"), build_row()]
    titles = titles[: random.randint(0, 3)]
    if random.random() < 0.3:
        rows.insert(random.randint(1, len(rows)), build_row())
    footers = random.choice(
        [[], [build_row("Total", len(rows))], [build_row(), build_row("Fuente: Oficina de Registro")]]
    )
    return [*titles, header, *rows, *footers]


def to_delimited_bytes(random, table):
    """Return `table` as delimited text with a random separator, encoding, and number and date format."""
    has_decimal_comma = random.random() < 0.5
    has_thousands_separator = random.random() < 0.5
    format_date = random.choice(DATE_FORMATTERS)
    missing_marker = random.choice(["", "?", "-", "N/A", "NULL", "SIN INFORMACIÓN"])

    def format_cell(cell, cell_type):
        if cell is None:
            return "" if cell_type is str else missing_marker
        if cell_type is float:
            text = f"{cell:,.2f}" if has_thousands_separator else repr(cell).removesuffix(".0")
            return text.translate(str.maketrans(".,", ",.")) if has_decimal_comma else text
        return cell if cell_type is str else format_date(cell)

    columns = [[format_cell(cell, type(cells[0])) for cell in cells] for cells in table.values()]
    lines = add_titles_and_footers(random, list(table), np.transpose(columns).tolist(), is_padded=random.random() < 0.5)
    trailing_cells, text = [""] * (random.random() < 0.2), io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=random.choice("\t;,|"), quoting=quoting, lineterminator="\n")
    writer.writerows([*line, *trailing_cells] if line else line for line in lines)
    content = text.getvalue().replace("\n", random.choice(["\n", "\r\n", "\r"]))
    content = content.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if random.random() < 0.2 else content


def to_workbook_bytes(random, table, write):
    lines = add_titles_and_footers(
        random, list(table), list(map(list, zip(*table.values(), strict=True))), is_padded=True
    )
    write(lines, file := io.BytesIO())
    return file.getvalue()


def write_xlsx(lines, file):
    workbook = openpyxl.Workbook()
    for line in lines:
        workbook.active.append(line)
    for row, line in enumerate(lines, 1):
        for column_index, cell in enumerate(line, 1):
            if isinstance(cell, PercentageCell):
                workbook.active.cell(row, column_index).number_format = "0.0%"
    workbook.save(file)


def write_xls(lines, file):
    workbook, formats = xlwt.Workbook(), {datetime.date: "DD/MM/YYYY", PercentageCell: "0%"}
    sheet = workbook.add_sheet("Datos")
    for row, line in enumerate(lines):
        for column_index, cell in enumerate(line):
            sheet.write(row, column_index, cell, xlwt.easyxf(num_format_str=formats.get(type(cell), "General")))
    workbook.save(file)


def write_ods(lines, file):
    workbook, sheet = OpenDocumentSpreadsheet(), Table(name="Datos")
    for line in lines:
        sheet.addElement(row := TableRow())
        for value in line:
            if isinstance(value, str):
                cell = TableCell(valuetype="string")
                for paragraph in value.split("\n"):
                    cell.addElement(P(text=paragraph))
            elif isinstance(value, datetime.date):
                cell = TableCell(valuetype="date", datevalue=value.isoformat())
            elif isinstance(value, PercentageCell):
                cell = TableCell(valuetype="percentage", value=value)
            else:
                cell = TableCell() if value is None else TableCell(valuetype="float", value=value)
            row.addElement(cell)
    workbook.spreadsheet.addElement(sheet)
    workbook.write(file)
