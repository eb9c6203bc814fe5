import io
import zipfile

import openpyxl
import pytest

from engine import read_table
from engine.messages import InputError
from engine.tables.reading import read

HEADER = "Carné;Nota;Estado\n"
ROWS = "".join(f"B{400 + row};{5 + row % 5},25;{['activo', 'baja'][row % 2]}\n" for row in range(20))


def build_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def serialize_workbook(workbook):
    workbook.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + HEADER + ROWS,
        "UNIVERSIDAD, SEDE SUR\nCarrera:;Civil;\nFecha:;12/03/2020;10:31\n\n" + HEADER + ROWS,
        HEADER + "-;(0-10);-\n" + ROWS,
        HEADER + ";-;\n" + ROWS,
        HEADER + "-----;----;-----\n" + ROWS + "\n(20 rows affected)\n",
        HEADER + "Sede: Central;;\n" + ROWS,
        HEADER + ROWS + "Media;7,2;\nDesviación estándar;1,1;\nFirma del responsable\n",
        HEADER + ROWS + "\nResumen\nestado;cantidad\nactivo;10\n",
        HEADER + ROWS.replace("B410", "Activos Total;7,1;\nB410"),
        HEADER + ROWS.replace("B403", "B4\x0003"),
        HEADER + ROWS + "20 estudiantes;;\n",
        HEADER + ROWS.replace("B410", "Página 1 de 2;;\n\fUNIVERSIDAD;;\n" + HEADER + "B410"),
        HEADER + ROWS.replace("\n", ";\n"),
        (HEADER + ROWS).replace(";", ";;"),
    ],
)
def test_titles_footers_and_separator_rows_are_skipped(text):
    assert read_table(text.encode()).equals(read_table((HEADER + ROWS).encode()))


def test_a_last_student_with_few_cells_is_not_a_footer():
    rows = "".join(f"Persona {row};7;8;activo\n" for row in range(20))
    assert len(read_table(f"Nombre;a;b;Estado\n{rows}Juan de la Fuente;;;activo\n".encode())) == 21


@pytest.mark.filterwarnings("ignore:tables.odd_cells")
@pytest.mark.parametrize("first_row", ["B399;NSP;RI", "Ana Mora;NSP;NSP", "Suma Quispe;;7"])
def test_an_unusual_first_student_is_not_a_second_header_or_total(first_row):
    rows = "".join(f"B{400 + row};{row};7\n" for row in range(20))
    assert len(read_table(f"Carné;a;b\n{first_row}\n{rows}".encode())) == 21


def test_total_can_be_a_category():
    text = "beca;nota\n" + "Total;7\nParcial;8\n" * 5 + "Total;9\n"
    assert len(read_table(text.encode())) == 11


@pytest.mark.parametrize(
    ("text", "expected_columns"),
    [
        ("nota;promedio\n" + "7,5;8,25\n6,1;9,5\n" * 5, ["nota", "promedio"]),
        ("Apellidos, Nombre;nota\n" + "Mora, Ana;7,5\nSol, Luis;8,5\n" * 5, ["Apellidos, Nombre", "nota"]),
        ("id,opciones,nota\n" + "1,a;b,7.5\n2,c,8.5\n" * 5, ["id", "opciones", "nota"]),
        ('id,colegio,nota\n"1,""Sol, El"",7.5"\n2,Luna,8.5\n3,Luna,9\n', ["id", "colegio", "nota"]),
        ("id,a,b;;\nB1,1,2;;\nB2,3,4;;\n", ["id", "a", "b"]),
        ("Informe;2020;UCR\nSede;Sexo;Beca\n" + "Sur;F;Sí\nNorte;M;No\n" * 6, ["Sede", "Sexo", "Beca"]),
        ("Carné;1001;1002\n" + "B1;7;8\nB2;6;9\n", ["Carné", "1001", "1002"]),
        (
            "Carné;Ciclo 1;\n;Nota;Créditos\n" + ROWS.replace("activo", "12").replace("baja", "18"),
            ["Carné", "Ciclo 1 Nota", "Ciclo 1 Créditos"],
        ),
        ("Carné;beca;trabaja\n" + "B1;beca;no\nB2;no;trabaja\n" * 3, ["Carné", "beca", "trabaja"]),
        ("Lista de estudiantes\nid,nombre,nota\n" + "1,MORA   SOL   ANA,7\n" * 9, ["id", "nombre", "nota"]),
        (",nota,sede\n0,7.5,Sur\n1,8.5,Sur\n", ["#1", "nota", "sede"]),
    ],
)
def test_the_columns_are_found(text, expected_columns):
    assert list(read_table(text.encode())) == expected_columns


@pytest.mark.parametrize(
    ("content", "error_code"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (b"%PDF-1.7 ...", "not_a_table"),
        (b"<html><table><tr><td>1", "web_page"),
        ((HEADER + ROWS).replace(";", "    ").encode(), "spaced_columns"),
        ((HEADER + ROWS).replace(";", " ").encode(), "spaced_columns"),
        (b"% weather\n@relation x\n@attribute b {x,y}\n@data\n" + b"1,x\n2,y\n" * 9, "not_a_table"),
        (b'{"a":1,"b":"x"}\n' * 9, "not_a_table"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\x1f\x8b cut short", "damaged"),
        (ROWS.encode(), r"no_header \(line=1"),
        (b"B1;Sur;activo\n" + b"B2;Sur;baja\nB3;Norte;activo\n" * 5, r"no_header \(line=1"),
        ((HEADER + ROWS.replace("B403;", 'B403;"')).encode(), r"open_quote \(line=5"),
        ((HEADER + ROWS).replace(";", ",").encode(), r"extra_cells \(line=2"),
        ((HEADER + 'B1;7;"dos\nlíneas"\nB2;7;a;b\n' + ROWS).encode(), r"extra_cells \(line=4"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(content, error_code):
    with pytest.raises(InputError, match=f"tables.{error_code}"):
        read_table(content)


def test_a_file_with_no_header_is_read_with_header_line_zero():
    assert read_table(ROWS.encode(), header_line=0).shape == (20, 3)


def test_the_sheet_with_the_data_is_preferred_and_another_can_be_chosen():
    notes = [["campo", "significado"], *([f"c{row}", f"texto {row}"] for row in range(14))]
    content = serialize_workbook(
        build_workbook(Notas=notes, Datos=[["id", "nota", "edad"], *([row, 7.5, 20] for row in range(60))])
    )
    assert read(content).report.layout.sheet == "Datos"
    assert list(read_table(content, sheet="Notas")) == ["campo", "significado"]


def test_an_error_in_one_sheet_lists_all_sheets():
    with pytest.raises(InputError, match="no_rows") as error_info:
        read_table(serialize_workbook(build_workbook(A=[["id", "nota"]], B=[])))
    assert error_info.value.message.params["sheets"] == ["A", "B"]


def test_a_vertically_merged_cell_fills_each_of_its_rows():
    workbook = build_workbook(Datos=[["sede", "nota"], ["Sur", 7], [None, 8], ["Norte", 9]])
    workbook["Datos"].merge_cells("A2:A3")
    assert read_table(serialize_workbook(workbook))["sede"].tolist() == ["Sur", "Sur", "Norte"]


def test_a_workbook_with_malformed_styles_is_read_with_a_notice():
    valid_archive = zipfile.ZipFile(
        io.BytesIO(serialize_workbook(build_workbook(Datos=[["a", "b"], [0.5, "x"], [0.25, "y"]])))
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as malformed_archive:
        for part in valid_archive.namelist():
            malformed_archive.writestr(part, valid_archive.read(part).replace(b"gray125", b"12%"))
    read_result = read(file.getvalue())
    assert read_result.frame["a"].tolist() == [0.5, 0.25]
    assert [notice.code for notice in read_result.report.notices] == ["tables.formats_unread"]


def test_a_stored_number_is_never_ambiguous():
    content = serialize_workbook(build_workbook(Datos=[["a", "b"], [1.234, "x"], [2.345, "y"]]))
    assert read_table(content)["a"].tolist() == [1.234, 2.345]
