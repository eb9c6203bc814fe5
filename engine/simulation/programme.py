"""The simulated programme: its curriculum, and a term-by-term simulation vectorized over all students.

The simulated effects are these. A low admission score goes with low grades. Employed students take fewer courses and
drop out more often. A scholarship lowers the dropout rate, and failing the gateway course raises it. Sex and province
have no effect.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

FIRST_YEAR = 2012
YEAR_COUNT = 13
NEW_PLAN_YEAR = 2018  # the first year of the second plan, which renames some courses
PASS_MARK = 7.0
GATEWAY_COURSE_CODE = "MA1001"


class SimulatedCourse(NamedTuple):
    """A course of the simulated curriculum.

    `difficulty` is subtracted from the expected grade. `old_code_and_name` applies before `NEW_PLAN_YEAR`, and is None
    if the course was not renamed.
    """

    code: str
    name: str
    semester: int
    credits: int
    difficulty: float
    prerequisites: tuple[str, ...] = ()
    old_code_and_name: tuple[str, str] | None = None


COURSES = [
    SimulatedCourse("MA1001", "Cálculo I", 1, 4, 1.1),
    SimulatedCourse("QU0100", "Química General", 1, 4, 0.6),
    SimulatedCourse("II0101", "Introducción a la Ingeniería", 1, 2, -0.8),
    SimulatedCourse("EG0101", "Humanidades I", 1, 3, -0.6),
    SimulatedCourse("CI0101", "Programación I", 1, 4, 0.3, old_code_and_name=("CI0010", "Principios de Informática")),
    SimulatedCourse("MA1002", "Cálculo II", 2, 4, 0.9, ("MA1001",)),
    SimulatedCourse("FS0210", "Física I", 2, 4, 0.7, ("MA1001",)),
    SimulatedCourse("MA1004", "Álgebra Lineal", 2, 3, 0.5),
    SimulatedCourse("EG0102", "Humanidades II", 2, 3, -0.7, ("EG0101",)),
    SimulatedCourse("II0201", "Diseño Asistido", 2, 3, -0.4, old_code_and_name=("II0020", "Dibujo Técnico")),
    SimulatedCourse("MA1003", "Cálculo III", 3, 4, 0.7, ("MA1002", "MA1004")),
    SimulatedCourse("FS0310", "Física II", 3, 4, 0.6, ("FS0210", "MA1002")),
    SimulatedCourse("II0301", "Probabilidad", 3, 3, 0.3, ("MA1001",)),
    SimulatedCourse("CI0201", "Programación II", 3, 4, 0.1, ("CI0101",)),
    SimulatedCourse("EG0301", "Comunicación Escrita", 3, 2, -0.9),
    SimulatedCourse("MA1005", "Ecuaciones Diferenciales", 4, 4, 0.8, ("MA1002",)),
    SimulatedCourse("II0401", "Estadística", 4, 3, 0.2, ("II0301",)),
    SimulatedCourse("IM0401", "Mecánica", 4, 4, 0.5, ("FS0210",)),
    SimulatedCourse("II0402", "Contabilidad de Costos", 4, 3, -0.3),
    SimulatedCourse("IM0402", "Ciencia de Materiales", 4, 3, -0.1, ("QU0100",)),
    SimulatedCourse("II0501", "Investigación de Operaciones I", 5, 4, 0.4, ("MA1004", "II0301")),
    SimulatedCourse("IM0501", "Termodinámica", 5, 4, 0.5, ("FS0310",)),
    SimulatedCourse("II0502", "Ingeniería Económica", 5, 3, -0.2, ("II0402",)),
    SimulatedCourse("II0503", "Análisis de Datos", 5, 3, -0.1, ("II0401",), ("II0050", "Diseño de Experimentos")),
    SimulatedCourse("II0504", "Estudio del Trabajo", 5, 3, -0.6, ("II0101",)),
    SimulatedCourse("II0601", "Investigación de Operaciones II", 6, 4, 0.2, ("II0501",)),
    SimulatedCourse("II0602", "Control de Calidad", 6, 3, -0.2, ("II0401",)),
    SimulatedCourse("IM0601", "Procesos de Manufactura", 6, 4, -0.2, ("IM0402",)),
    SimulatedCourse("II0603", "Seguridad Ocupacional", 6, 3, -0.8),
    SimulatedCourse("CI0601", "Sistemas de Información", 6, 3, -0.4, ("CI0201",)),
    SimulatedCourse("II0701", "Simulación", 7, 4, 0.0, ("II0501",)),
    SimulatedCourse("II0702", "Planificación de la Producción", 7, 4, -0.2, ("II0504",)),
    SimulatedCourse("II0703", "Logística", 7, 3, -0.5, ("II0501",)),
    SimulatedCourse("II0704", "Evaluación de Proyectos", 7, 3, -0.4, ("II0502",)),
    SimulatedCourse("EG0701", "Ética Profesional", 7, 2, -1.0),
    SimulatedCourse("II0801", "Proyecto de Graduación", 8, 6, -0.5, ("II0702", "II0704")),
    SimulatedCourse("II0802", "Gestión Ambiental", 8, 3, -0.8),
    SimulatedCourse("II0803", "Diseño de Instalaciones", 8, 4, -0.4, ("II0702",)),
    SimulatedCourse("II0804", "Gerencia", 8, 3, -0.8),
]

_COURSE_CODES = [course.code for course in COURSES]
_COURSE_SEMESTERS = np.array([course.semester for course in COURSES])
_COURSE_DIFFICULTIES = np.array([course.difficulty for course in COURSES])
# Element [i, j] is 1 if course i is a prerequisite of course j.
_PREREQUISITE_MATRIX = np.array(
    [[code in course.prerequisites for course in COURSES] for code in _COURSE_CODES], dtype=np.float32
)
_COURSE_SUBJECT_INDICES, _SUBJECTS = pd.factorize(pd.Series(_COURSE_CODES).str[:2])


@dataclass(frozen=True)
class SimulatedStudents:
    """The students' fixed characteristics, with one array element per student.

    `entry_term` is the index of a regular term, from 0 at two per year. `course_ability` has shape `(student_count,
    len(COURSES))`, and is added to the expected grade.
    """

    entry_term: np.ndarray
    admission_score: np.ndarray
    is_employed: np.ndarray
    has_scholarship: np.ndarray
    is_transfer: np.ndarray
    course_ability: np.ndarray


def sample_students(student_count: int, rng: np.random.Generator) -> SimulatedStudents:
    """Draw `student_count` random students, sorted by entry term."""
    ability = rng.normal(size=student_count)
    subject_effects = rng.normal(0, 0.35, (student_count, len(_SUBJECTS)))[:, _COURSE_SUBJECT_INDICES]
    return SimulatedStudents(
        entry_term=np.sort(2 * rng.integers(0, YEAR_COUNT, student_count) + (rng.random(student_count) < 0.2)),
        admission_score=np.clip(600 + 65 * (0.8 * ability + 0.6 * rng.normal(size=student_count)), 400, 800).round(1),
        is_employed=rng.random(student_count) < 0.25,
        has_scholarship=rng.random(student_count) < 0.4,
        is_transfer=rng.random(student_count) < 0.04,
        course_ability=0.8 * ability[:, None] + subject_effects,
    )


class EnrolmentSimulation:
    """The enrolments and outcomes of `students` over `YEAR_COUNT` years. The constructor runs the simulation.

    `enrolment_frames` holds the enrolment rows, in batches. `degree_term` holds the index of each student's graduation
    term, or -1. `has_passed` and `attempt_counts` have shape `(student_count, len(COURSES))`.
    """

    def __init__(self, students: SimulatedStudents, rng: np.random.Generator) -> None:
        self.students, self.rng, self.student_count = students, rng, len(students.entry_term)
        self.has_passed = np.zeros(students.course_ability.shape, dtype=bool)
        self.attempt_counts = np.zeros(students.course_ability.shape, dtype=int)
        self.has_left = self._sample_student_mask(0.02)
        self.degree_term = np.full(self.student_count, -1)
        self.enrolment_frames: list[pd.DataFrame] = []
        for term in range(2 * YEAR_COUNT):
            self._simulate_regular_term(term)
            if term % 2 and term < 2 * YEAR_COUNT - 1:
                self._simulate_summer_term(term)

    def _sample_student_mask(self, probability: float | np.ndarray) -> np.ndarray:
        return self.rng.random(self.student_count) < probability

    def _find_active_students(self, term: int) -> np.ndarray:
        """Return a mask of the students who have entered by `term`, and have neither left nor graduated."""
        return (self.students.entry_term <= term) & ~self.has_left & (self.degree_term < 0)

    def _simulate_regular_term(self, term: int) -> None:
        """Enrol the active students in their first eligible courses, then update graduations and dropouts."""
        students, relative_term = self.students, term - self.students.entry_term + 1
        is_stopping_out = (relative_term > 1) & self._sample_student_mask(0.02 + 0.04 * students.is_employed)
        is_enrolled = self._find_active_students(term) & ~is_stopping_out
        self._grant_transfer_credit(term, is_enrolled & students.is_transfer & (relative_term == 1))

        is_eligible = (
            ~self.has_passed
            & (~self.has_passed @ _PREREQUISITE_MATRIX == 0)
            & (relative_term[:, None] >= _COURSE_SEMESTERS)
        )
        course_load = np.where(
            relative_term == 1, 5, np.where(students.is_employed, 5, 7) - self._sample_student_mask(0.3)
        )
        is_taken = is_eligible & (is_eligible.cumsum(axis=1) <= course_load[:, None]) & is_enrolled[:, None]
        self._simulate_course_results(term, term % 2 + 1, is_taken)
        self.degree_term[is_enrolled & self.has_passed.all(axis=1)] = term

        has_failed = is_taken & ~self.has_passed
        failure_rate = has_failed.sum(axis=1) / np.maximum(is_taken.sum(axis=1), 1)
        has_failed_gateway = has_failed[:, _COURSE_CODES.index(GATEWAY_COURSE_CODE)]
        dropout_log_odds = (
            -3.5
            + 2.2 * failure_rate
            + 1.3 * has_failed_gateway
            + 1.4 * students.is_employed
            - 1.1 * students.has_scholarship
            - 0.15 * relative_term
        )
        self.has_left |= is_enrolled & (self.degree_term < 0) & self._sample_student_mask(expit(dropout_log_odds))

    def _simulate_summer_term(self, term: int) -> None:
        """Let about 40% of the active students retake their first unpassed course of semesters 1 to 5."""
        needs_retake = ~self.has_passed & (self.attempt_counts > 0) & (_COURSE_SEMESTERS <= 5)
        is_attending = self._find_active_students(term) & self._sample_student_mask(0.4)
        self._simulate_course_results(
            term, 3, needs_retake & (needs_retake.cumsum(axis=1) == 1) & is_attending[:, None]
        )

    def _grant_transfer_credit(self, term: int, transfer_mask: np.ndarray) -> None:
        student_indices, course_indices = np.nonzero(
            transfer_mask[:, None] & (_COURSE_SEMESTERS == 1) & (_COURSE_DIFFICULTIES < 0.5)
        )
        self.has_passed[student_indices, course_indices] = True
        self._record_enrolments(term, term % 2 + 1, student_indices, course_indices, grade=np.nan, status="Convalidado")

    def _simulate_course_results(self, term: int, term_of_year: int, is_taken: np.ndarray) -> None:
        """Draw and record a grade and a status for each (student, course) pair in the mask `is_taken`."""
        student_indices, course_indices = np.nonzero(is_taken)
        term_effects = self.rng.normal(0, 0.3, self.student_count) - 0.25 * self.students.is_employed
        expected_grades = (
            8.3
            + self.students.course_ability[student_indices, course_indices]
            + term_effects[student_indices]
            - _COURSE_DIFFICULTIES[course_indices]
        )
        expected_grades += 0.45 * np.minimum(self.attempt_counts[student_indices, course_indices], 3)
        grades = np.clip(np.round(2 * (expected_grades + self.rng.normal(0, 0.7, len(student_indices)))) / 2, 1, 10)
        uniform_samples = self.rng.random(len(student_indices))
        is_withdrawn = uniform_samples < np.where(grades < PASS_MARK, 0.1, 0.005)
        is_absent = (uniform_samples > 0.9) & (grades < 5.5)
        statuses = np.select(
            [is_withdrawn, is_absent, grades >= PASS_MARK], ["Retirado", "Ausente", "Aprobado"], "Reprobado"
        )
        self.has_passed[student_indices, course_indices] = statuses == "Aprobado"
        self.attempt_counts[student_indices, course_indices] += 1
        self._record_enrolments(
            term,
            term_of_year,
            student_indices,
            course_indices,
            grade=np.where(is_withdrawn | is_absent, np.nan, grades),
            status=statuses,
        )

    def _record_enrolments(
        self, term: int, term_of_year: int, student_indices: np.ndarray, course_indices: np.ndarray, **results: object
    ) -> None:
        self.enrolment_frames.append(
            pd.DataFrame(
                {"student": student_indices, "year": term // 2, "part": term_of_year, "course": course_indices}
                | results
            )
        )
