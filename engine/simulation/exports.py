"""Registrar exports of the simulated programme, as data frames and TSV files."""

from pathlib import Path

import numpy as np
import pandas as pd

from engine.records import FileKind
from engine.simulation.programme import (
    COURSES,
    FIRST_YEAR,
    NEW_PLAN_YEAR,
    EnrolmentSimulation,
    SimulatedCourse,
    sample_students,
)
from engine.tables import to_tsv

DEFAULT_STUDENT_COUNT = 2000


def simulate_exports(student_count: int = DEFAULT_STUDENT_COUNT, seed: int = 1) -> dict[FileKind, pd.DataFrame]:
    """Simulate a programme and return its exports.

    Parameters
    ----------
    student_count : int, default=2000
        The number of admitted students, over all cohorts.
    seed : int, default=1
        The random seed. Equal arguments give equal exports.

    Returns
    -------
    dict of FileKind to DataFrame
        The academic, admission, degrees, plan, equivalences and prerequisites exports, with Spanish headers.
    """
    rng = np.random.default_rng(seed)
    simulation = EnrolmentSimulation(sample_students(student_count, rng), rng)
    student_ids = "S" + pd.Series(np.arange(1, student_count + 1)).astype("str").str.zfill(5).to_numpy()
    is_graduate = simulation.degree_term >= 0
    return {
        FileKind.ACADEMIC: _build_academic_export(simulation, student_ids),
        FileKind.ADMISSION: _build_admission_export(simulation, student_ids, rng),
        FileKind.DEGREES: pd.DataFrame(
            {
                "carné": student_ids[is_graduate],
                "ciclo_graduación": _format_regular_term_labels(simulation.degree_term[is_graduate]),
            }
        ),
        FileKind.PLAN: _build_plan_export(),
        FileKind.EQUIVALENCES: pd.DataFrame(
            [(course.old_code_and_name[0], course.code) for course in COURSES if course.old_code_and_name],
            columns=["sigla_anterior", "sigla"],
        ),
        FileKind.PREREQUISITES: pd.DataFrame(
            [(course.code, code) for course in COURSES for code in course.prerequisites], columns=["sigla", "requisito"]
        ),
    }


def build_simulated_files(student_count: int = DEFAULT_STUDENT_COUNT, seed: int = 1) -> dict[FileKind, bytes]:
    """Return the frames of `simulate_exports` as UTF-8 TSV content with decimal commas."""
    return {kind: to_tsv(frame, decimal=",") for kind, frame in simulate_exports(student_count, seed).items()}


def write_simulated_files(
    output_directory: Path | str, student_count: int = DEFAULT_STUDENT_COUNT, seed: int = 1
) -> dict[FileKind, Path]:
    """Write each simulated export to `KIND.tsv`, replacing any existing file.

    Parameters
    ----------
    output_directory : Path or str
        The destination, which is created if it does not exist.
    student_count : int, default=2000
        The number of admitted students, over all cohorts.
    seed : int, default=1
        The random seed.

    Returns
    -------
    dict of FileKind to Path
        The path of each file.
    """
    Path(output_directory).mkdir(parents=True, exist_ok=True)
    paths = {}
    for kind, content in build_simulated_files(student_count, seed).items():
        paths[kind] = Path(output_directory) / f"{kind}.tsv"
        paths[kind].write_bytes(content)
    return paths


def _format_terms(year_offsets: np.ndarray, terms_of_year: np.ndarray) -> pd.Series:
    """Return labels such as "2012-1". `year_offsets` counts years from `FIRST_YEAR`."""
    return pd.Series(FIRST_YEAR + year_offsets).astype("str") + "-" + pd.Series(terms_of_year).astype("str")


def _format_regular_term_labels(term_indices: np.ndarray) -> pd.Series:
    """Return the labels of regular terms, which are indexed from 0 at two per year."""
    return _format_terms(term_indices // 2, term_indices % 2 + 1)


def _get_code_and_name(course: SimulatedCourse, is_new_plan: bool) -> tuple[str, str]:
    return (course.code, course.name) if is_new_plan or not course.old_code_and_name else course.old_code_and_name


def _build_academic_export(simulation: EnrolmentSimulation, student_ids: np.ndarray) -> pd.DataFrame:
    enrolments = pd.concat(simulation.enrolment_frames).sort_values(
        ["student", "year", "part", "course"], ignore_index=True
    )
    catalogue = np.array(
        [[_get_code_and_name(course, is_new_plan) for course in COURSES] for is_new_plan in (False, True)]
    )
    codes_and_names = catalogue[(FIRST_YEAR + enrolments["year"] >= NEW_PLAN_YEAR).astype(int), enrolments["course"]]
    return pd.DataFrame(
        {
            "carné": student_ids[enrolments["student"]],
            "ciclo": _format_terms(enrolments["year"].to_numpy(), enrolments["part"].to_numpy()),
            "sigla": codes_and_names[:, 0],
            "nombre_curso": codes_and_names[:, 1],
            "créditos": np.array([course.credits for course in COURSES])[enrolments["course"]],
            "nota": enrolments["grade"],
            "estado": enrolments["status"],
        }
    )


def _build_admission_export(
    simulation: EnrolmentSimulation, student_ids: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    students, student_count = simulation.students, simulation.student_count
    entry_ages = 17.5 + rng.exponential(0.9 + 1.5 * students.is_employed)
    birth_epoch_days = ((FIRST_YEAR - 1970 + students.entry_term / 2 - entry_ages) * 365.25).astype(int)
    is_private_school = rng.random(student_count) < 0.25 + (students.admission_score - 600) / 800
    return pd.DataFrame(
        {
            "carné": student_ids,
            "ciclo_ingreso": _format_regular_term_labels(students.entry_term),
            "tipo_ingreso": np.where(students.is_transfer, "Traslado", "Examen"),
            "fecha_nacimiento": birth_epoch_days.astype("datetime64[D]"),
            "sexo": rng.choice(["Mujer", "Hombre"], student_count),
            "provincia": rng.choice(["Central", "Norte", "Sur", "Costa"], student_count, p=[0.5, 0.2, 0.15, 0.15]),
            "colegio": np.where(
                is_private_school, "Privado", rng.choice(["Público", "Técnico"], student_count, p=[0.8, 0.2])
            ),
            "nota_admisión": students.admission_score,
            "trabaja": np.where(students.is_employed, "Sí", "No"),
            "beca": np.where(students.has_scholarship, "Sí", "No"),
            # Deliberate leakage: recorded long after admission, as in real exports, so a study must exclude it.
            "estado_actual": np.select(
                [simulation.degree_term >= 0, simulation.has_left], ["Graduado", "Inactivo"], "Activo"
            ),
        }
    )


def _build_plan_export() -> pd.DataFrame:
    rows = [
        (f"{year}-1", *_get_code_and_name(course, year == NEW_PLAN_YEAR), course.semester, course.credits)
        for year in (FIRST_YEAR, NEW_PLAN_YEAR)
        for course in COURSES
    ]
    return pd.DataFrame(rows, columns=["vigente_desde", "sigla", "nombre_curso", "semestre", "créditos"])
