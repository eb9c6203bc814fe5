"""Example spreadsheets, one per kind of export file, for the user to download and fill in."""

import pandas as pd

from engine.tables import to_xlsx
from retention.core.formatting import is_spanish

_ENGLISH_TEMPLATE_HEADERS = {
    "academic": "student_id term course_code course_name credits grade status",
    "admission": "student_id entry_term birth_date sex school_type admission_score",
    "degrees": "student_id graduation_term",
    "plan": "course_code course_name semester credits required valid_from",
    "equivalences": "old_course new_course",
    "prerequisites": "course_code requires",
    "scale": "grade points",
    "lookup": "district development_index",
}

_SPANISH_TEMPLATE_HEADERS = {
    "academic": "carné ciclo sigla nombre_curso créditos nota estado",
    "admission": "carné ciclo_ingreso fecha_nacimiento sexo tipo_colegio nota_admisión",
    "degrees": "carné ciclo_graduación",
    "plan": "sigla nombre_curso semestre créditos obligatorio vigente_desde",
    "equivalences": "sigla_anterior sigla_nueva",
    "prerequisites": "sigla requisito",
    "scale": "nota puntos",
    "lookup": "distrito índice_desarrollo",
}


def render_export_template(file_kind: str) -> bytes:
    """Return an xlsx example of `file_kind`, with headers in the active language that the importer recognizes."""
    headers_by_kind = _SPANISH_TEMPLATE_HEADERS if is_spanish() else _ENGLISH_TEMPLATE_HEADERS
    return to_xlsx(pd.DataFrame(_build_template_rows(file_kind), columns=headers_by_kind[file_kind].split()))


def _build_template_rows(file_kind: str) -> list[list]:
    passed, failed, yes, public, private, calculus, physics = (
        ["Aprobado", "Reprobado", "Sí", "Público", "Privado", "Cálculo", "Física"]
        if is_spanish()
        else ["Passed", "Failed", "Yes", "Public", "Private", "Calculus", "Physics"]
    )
    rows_by_kind: dict[str, list[list]] = {
        "academic": [
            ["A001", "2020-1", "MA101", calculus, 4, 8.5, passed],
            ["A001", "2020-2", "FS102", physics, 3, 7, passed],
            ["A002", "2020-1", "MA101", calculus, 4, 5.5, failed],
            ["A002", "2020-2", "MA101", calculus, 4, 7.5, passed],
        ],
        "admission": [
            ["A001", "2020-1", "2002-03-21", "F", public, 655],
            ["A002", "2020-1", "2001-11-30", "M", private, 590],
        ],
        "degrees": [["A001", "2023-2"]],
        "plan": [["MA101", calculus, 1, 4, yes, "2018-1"], ["FS102", physics, 2, 3, yes, "2018-1"]],
        "equivalences": [["MA001", "MA101"]],
        "prerequisites": [["FS102", "MA101"]],
        "scale": [["A", 4], ["B", 3], ["C", 2], ["D", 1], ["F", 0]],
        "lookup": [["D01", 71.5], ["D02", 58.2]],
    }
    return rows_by_kind[file_kind]
