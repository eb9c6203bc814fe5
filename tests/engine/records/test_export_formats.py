"""Outcomes do not depend on the exports' term notation, header language or grading scheme."""

import numpy as np
import pytest

from engine.records.ingest.loading import read_records
from engine.records.ingest.proposal import propose_mapping
from engine.records.mapping import FileKind
from engine.records.sources import read_export_source
from engine.tables.io.writing import to_tsv
from tests.engine.records.factories import (
    build_cohort_data,
    build_exports,
    build_student_table,
    compute_labels_by_student,
    get_complete_cohort_data,
)

TERM_COLUMNS = {
    "academic": "ciclo",
    "admission": "ciclo_ingreso",
    "degrees": "ciclo_graduación",
    "plan": "vigente_desde",
}
ROMAN_NUMERALS = [None, "I", "II", "III"]
TERM_FORMATTERS = {
    "20151": lambda year, part: f"{year}{part}",
    "201510": lambda year, part: f"{year}{part}0",
    "2015.1": lambda year, part: f"{year}.{part}",
    "I-2015": lambda year, part: f"{ROMAN_NUMERALS[part]}-{year}",
    "2015-II": lambda year, part: f"{year}-{ROMAN_NUMERALS[part]}",
    "2016-0 for the summer": lambda year, part: f"{year + 1}-0" if part == 3 else f"{year}-{part}",
    "FA2015": lambda year, part: [None, f"FA{year}", f"SP{year + 1}", f"SU{year + 1}"][part],
    "2015/16 S1": lambda year, part: f"{year}/{(year + 1) % 100} S{part}",
    "Primer semestre 2015": lambda year, part: (
        [None, "Primer semestre", "Segundo semestre", "Verano"][part] + f" {year}"
    ),
    "ISO dates": lambda year, part: [None, f"{year}-03-09", f"{year}-08-10", f"{year + 1}-01-05"][part],
    "day first": lambda year, part: [None, f"15/09/{year}", f"20/01/{year + 1}", f"14/06/{year + 1}"][part],
}


def assert_same_outcomes(files, **mapping):
    cohort_data = build_cohort_data(files, **mapping)
    for topic in ("continues", "graduation", "year-1"):
        assert compute_labels_by_student(cohort_data, topic, 1) == compute_labels_by_student(
            get_complete_cohort_data(), topic, 1
        ), topic
    return cohort_data


def build_exports_with_term_format(format_term, kinds=TERM_COLUMNS):
    files = build_exports()
    for kind in kinds:
        terms = files[kind][TERM_COLUMNS[kind]]
        files[kind][terms.name] = terms.map({term: format_term(int(term[:4]), int(term[5])) for term in terms.unique()})
    return files


@pytest.mark.parametrize("notation", TERM_FORMATTERS)
def test_every_notation_of_terms_is_read(notation):
    academic = build_exports_with_term_format(TERM_FORMATTERS[notation], ["academic"])["academic"][
        ["carné", "ciclo"]
    ].drop_duplicates()
    actual, expected = (
        records.results.drop_duplicates(["student", "moment"])
        for records in (read_records(academic=to_tsv(academic)), get_complete_cohort_data().records)
    )
    assert actual["extra"].tolist() == expected["extra"].tolist()
    assert actual["term"].diff().equals(expected["term"].diff().set_axis(actual.index))


def test_season_codes_map_to_the_same_terms_in_every_file():
    assert_same_outcomes(build_exports_with_term_format(TERM_FORMATTERS["FA2015"]))


def test_dates_of_entry_and_graduation_are_converted_to_terms():
    assert_same_outcomes(
        build_exports_with_term_format(lambda year, part: f"{year}-{5 * part - 2:02}-20", ["admission", "degrees"])
    )


def test_portuguese_headers_with_a_year_column_beside_the_term():
    files = build_exports()
    academic = files["academic"]
    statuses = {
        "Aprobado": "APROVADO",
        "Reprobado": "REPROVADO",
        "Retirado": "TRANCADO",
        "Ausente": "REPROVADO POR FALTA",
        "Convalidado": "DISPENSADO",
    }
    academic = academic.assign(
        estado=academic["estado"].map(statuses),
        ano=academic["ciclo"].str[:4],
        ciclo=academic["ciclo"].str[5],
        curso="Engenharia",
    )
    headers = {
        "carné": "Matrícula",
        "ciclo": "Semestre",
        "sigla": "Código da disciplina",
        "nombre_curso": "Disciplina",
        "créditos": "Carga horária",
        "nota": "Média final",
        "estado": "Situação",
        "ciclo_ingreso": "Período de ingresso",
        "fecha_nacimiento": "Data de nascimento",
        "ciclo_graduación": "Período de conclusão",
        "sigla_anterior": "Código antigo",
        "vigente_desde": "Vigência",
    }
    cohort_data = assert_same_outcomes(
        {kind: frame.rename(columns=headers) for kind, frame in (files | {"academic": academic}).items()}
    )
    columns = ["age_at_entry", "average", "courses_failed", "courses_withdrawn", "courses_validated"]
    assert build_student_table(cohort_data, checkpoint=2)[columns].equals(
        build_student_table(get_complete_cohort_data(), checkpoint=2)[columns]
    )


@pytest.mark.parametrize(
    "headers", ["No. de Control|Periodo|Clave|Materia|Cred|Calificación|Acreditación", "c1|c2|c3|c4|c5|c6|c7"]
)
def test_columns_are_recognised_by_their_headers_or_their_values(headers):
    names = headers.split("|")
    mapping = propose_mapping(
        {FileKind.ACADEMIC: read_export_source(to_tsv(build_exports()["academic"][:2000].set_axis(names, axis=1)))}
    ).mapping
    actual_headers = [
        mapping.get_headers(FileKind.ACADEMIC, role) for role in ("student", "term", "course", "grade", "status")
    ]
    assert actual_headers == [[names[column_index]] for column_index in (0, 1, 2, 5, 6)]


def test_letter_grades_with_no_status_and_identifiers_without_leading_zeros():
    files = build_exports()
    academic = files["academic"]
    letters = np.select([academic["nota"] >= mark for mark in (9, 8, 7.5, 7, 0)], ["A", "B+", "C", "D-", "F"], "")
    codes = academic.pop("estado").map({"Retirado": "W", "Ausente": "F", "Convalidado": "TR"})
    academic["nota"] = codes.where(codes.notna(), letters)
    for kind in ("academic", "admission", "degrees"):
        files[kind]["carné"] = files[kind]["carné"].str[1:]
    files["admission"]["carné"] = files["admission"]["carné"].astype(int)
    cohort_data = build_cohort_data(files)
    assert {
        f"S{name}": label for name, label in compute_labels_by_student(cohort_data, "year-2").items()
    } == compute_labels_by_student(get_complete_cohort_data(), "year-2")


def test_default_horizons_scale_with_three_terms_per_year():
    files = build_exports_with_term_format(
        lambda year, part: "{}-{}".format(*np.add(divmod(2 * (year - 2012) + part - 1, 3), (2012, 1)))
    )
    files["academic"] = files["academic"][build_exports()["academic"]["ciclo"].str[5] != "3"]
    cohort_data = build_cohort_data(files)
    assert cohort_data.histories.programme_summary.terms_per_year == 3
    assert compute_labels_by_student(cohort_data, "graduation") == compute_labels_by_student(
        get_complete_cohort_data(), "graduation"
    )
    assert (
        compute_labels_by_student(cohort_data, horizon=3).keys()
        == compute_labels_by_student(get_complete_cohort_data(), horizon=3).keys()
    )
    assert len(compute_labels_by_student(cohort_data)) == len(
        compute_labels_by_student(get_complete_cohort_data(), horizon=6)
    )


def test_entry_may_come_from_a_column_of_the_academic_export():
    files = build_exports()
    academic, entry_terms = files["academic"], files.pop("admission").set_index("carné")["ciclo_ingreso"]
    assert_same_outcomes(files | {"academic": academic.assign(cohorte=academic["carné"].map(entry_terms))})
    relative_terms = academic.groupby("carné")["ciclo"].rank(method="dense").astype(int)
    assert_same_outcomes(files | {"academic": academic.assign(ciclo_relativo=relative_terms)})
