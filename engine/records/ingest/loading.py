"""Load export files into `Records`."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from engine.messages import InputError, Message
from engine.records.calendar import NEVER, Calendar, compute_earliest_terms, locate_term_cells, parse_term_cells
from engine.records.ingest.curriculum_files import FilesByKind, build_course_code_index, read_curriculum
from engine.records.ingest.proposal import MappingProposal, propose_mapping
from engine.records.ingest.student_files import (
    fill_missing_programmes,
    read_degrees,
    read_entries,
    read_results,
    select_best_sittings,
)
from engine.records.mapping import FileKind, Mapping
from engine.records.schema import Records
from engine.records.sources import CodeIndex, MappedFile, SourcesByKind, encode_student_ids, read_export_source
from engine.tables import normalize_text

ACADEMIC, ADMISSION, DEGREES = STUDENT_FILE_KINDS = FileKind.ACADEMIC, FileKind.ADMISSION, FileKind.DEGREES


def read_records(mapping: Mapping | None = None, **files: Path | str | bytes) -> Records:
    """Read a programme's export files.

    Parameters
    ----------
    mapping : Mapping, optional
        How to interpret the files. Settings that it leaves unset are proposed from their contents. If no status
        confirms a pass mark, one is guessed without notice, so set `pass_mark` for exports that have only grades.
    **files : Path, str or bytes
        The path or contents of each file, keyed by `FileKind` value: `academic` (required), `admission`, `degrees`,
        `plan`, `equivalences`, `prerequisites` or `scale`.

    Returns
    -------
    Records
        The normalized records. Their `mapping` includes the proposed settings.

    Raises
    ------
    InputError
        If a file is unreadable, the academic export is missing, or a required role has no column.
    """
    sources = {FileKind(kind): read_export_source(file) for kind, file in files.items()}
    records, _ = propose_and_load_records(sources, mapping)
    return records


def propose_and_load_records(
    sources: SourcesByKind,
    mapping: Mapping | None = None,
    *,
    regular_terms: list[str] | None = None,
    on_proposal: Callable[[MappingProposal], None] | None = None,
) -> tuple[Records, MappingProposal]:
    """Complete `mapping` with proposals from `sources`, then load the records with it.

    `regular_terms` overrides the proposal of which terms are regular. `on_proposal` is called before loading, which
    can still fail: the caller may store the proposal there, or raise to reject it.
    """
    proposal = propose_mapping(sources, mapping, regular_terms)
    if on_proposal:
        on_proposal(proposal)
    return load_records(sources, proposal.mapping), proposal


def load_records(sources: SourcesByKind, mapping: Mapping) -> Records:
    """Parse `sources` with a complete `mapping`.

    Unreadable rows are reported in `Records.notes`. Raise `InputError` if the mapping does not fit the files.
    """
    notes: list[Message] = []
    files = {kind: MappedFile(kind, source, mapping, notes) for kind, source in sources.items()}
    calendar, course_codes = Calendar(mapping), build_course_code_index(files)
    programme_codes = _build_code_index(files, "programme")
    if mapping.programmes and not any(mapping.get_headers(kind, "programme") for kind in (ACADEMIC, ADMISSION)):
        raise InputError("records.no_programme_column")
    selected_programmes = _resolve_programmes(mapping.programmes, programme_codes)
    curriculum = read_curriculum(files, course_codes, programme_codes, selected_programmes, calendar)
    rows_by_kind, student_ids = _build_student_rows(files, programme_codes)

    academic_file = files[ACADEMIC]
    results = read_results(
        academic_file, _add_term_columns(academic_file, rows_by_kind[ACADEMIC], calendar), course_codes, curriculum
    )
    results = select_best_sittings(academic_file, results[(results["student"] >= 0) & (results["term"] < NEVER)])
    entries = _load_entries(files, rows_by_kind, results, calendar, len(student_ids))
    results = fill_missing_programmes(results, results if academic_file.has_role("programme") else entries)
    degrees = _load_degrees(files, rows_by_kind, results, calendar, len(student_ids))
    return Records(
        sources, mapping, calendar, curriculum, student_ids, results, entries, degrees, selected_programmes, notes
    )


def _build_code_index(files: FilesByKind, role: str) -> CodeIndex:
    return CodeIndex(files[kind].get_cells(role).cat.categories for kind in STUDENT_FILE_KINDS if kind in files)


def _resolve_programmes(requested_names: list[str], programme_codes: CodeIndex) -> list[str]:
    """Return the codes that match `requested_names`, or raise `InputError` for a name that matches none.

    A name is a code, a glob pattern such as "Ing*", the leading digits of a code, or a comma-separated list of these.
    """
    selected_programmes: list[str] = []
    for name in requested_names:
        pattern = normalize_text(name) + "*" * name.isdigit()
        exact_match = programme_codes.find_spelling(name)
        matches = (
            [exact_match]
            if exact_match
            else [code for code in programme_codes.codes if fnmatchcase(normalize_text(code), pattern)]
        )
        if not matches and "," in name:
            matches = _resolve_programmes([name_part.strip() for name_part in name.split(",")], programme_codes)
        if not matches:
            raise InputError("records.unknown_programme", programme=name, found=programme_codes.codes[:15].tolist())
        selected_programmes += matches
    return list(dict.fromkeys(selected_programmes))


def _build_student_rows(
    files: FilesByKind, programme_codes: CodeIndex
) -> tuple[dict[FileKind, pd.DataFrame], pd.Index]:
    """Return the student index, programme, campus and position of each file's rows, and the student identifiers.

    Raise `InputError` if most rows of a file lack a student, or it shares no student with the academic export.
    """
    student_files = [files[kind] for kind in STUDENT_FILE_KINDS if kind in files]
    indices_by_file, student_ids = encode_student_ids([file.get_cells("student") for file in student_files])
    campus_codes = _build_code_index(files, "campus")
    rows_by_kind = {}
    for file, student_indices in zip(student_files, indices_by_file, strict=True):
        header = " + ".join(file.mapping.get_headers(file.kind, "student"))
        if (student_indices < 0).mean() > 0.5:
            raise InputError("records.students_missing", file=file.kind, column=header)
        if not np.isin(student_indices[student_indices >= 0], indices_by_file[0]).any():
            raise InputError("records.no_shared_students", file=file.kind, column=header)
        file.report_rows("records.no_student", student_indices < 0)
        rows_by_kind[file.kind] = pd.DataFrame(
            {
                "student": student_indices,
                "programme": programme_codes.encode_column(file.get_cells("programme")),
                "campus": campus_codes.encode_column(file.get_cells("campus")),
                "row": np.arange(len(student_indices), dtype=np.int32),
            }
        )
    return rows_by_kind, student_ids


def _add_term_columns(file: MappedFile, rows: pd.DataFrame, calendar: Calendar) -> pd.DataFrame:
    """Return `rows` with the columns term, extra and moment, and report the rows with an unreadable term."""
    cells = file.get_cells("term")
    part_names = {part.name for part in calendar.parts}
    codes = parse_term_cells(cells, file.source.options.day_first)
    valid_codes = [
        code if code and (code.month or code.part in part_names or (len(part_names) == 1 and not code.part)) else None
        for code in codes
    ]
    slots = locate_term_cells(cells, valid_codes, calendar)
    file.report_rows("records.unreadable_terms", slots["term"] == NEVER, "term")
    return pd.concat([rows, slots], axis="columns")


def _load_entries(
    files: FilesByKind,
    rows_by_kind: dict[FileKind, pd.DataFrame],
    results: pd.DataFrame,
    calendar: Calendar,
    student_count: int,
) -> pd.DataFrame:
    """Return `Records.entries` from the admission export, with missing students and terms from the academic one."""
    academic_entries = None
    if files[ACADEMIC].has_role("entry_term"):
        academic_entries = read_entries(files[ACADEMIC], rows_by_kind[ACADEMIC], results, calendar, student_count)
    if ADMISSION not in files:
        if academic_entries is None:
            return rows_by_kind[ACADEMIC].iloc[:0].assign(term=0, transfer=False)
        return academic_entries
    entries = read_entries(files[ADMISSION], rows_by_kind[ADMISSION], results, calendar, student_count)
    if academic_entries is None:
        return entries
    fallback_terms = compute_earliest_terms(academic_entries["student"], academic_entries["term"], student_count)
    entries["term"] = np.where(entries["term"] == NEVER, fallback_terms[entries["student"]], entries["term"])
    entries = pd.concat([entries, academic_entries[~academic_entries["student"].isin(entries["student"])]])
    return entries.sort_values(["student", "term"], kind="stable", ignore_index=True)


def _load_degrees(
    files: FilesByKind,
    rows_by_kind: dict[FileKind, pd.DataFrame],
    results: pd.DataFrame,
    calendar: Calendar,
    student_count: int,
) -> pd.DataFrame | None:
    """Return `Records.degrees` from the degree file, or else from a "degree_term" column, or None."""
    kinds_with_degree_term = [
        kind for kind in (ADMISSION, ACADEMIC) if kind in files and files[kind].has_role("degree_term")
    ]
    if DEGREES not in files and not kinds_with_degree_term:
        return None
    kind = DEGREES if DEGREES in files else kinds_with_degree_term[0]
    degrees = read_degrees(files[kind], rows_by_kind[kind], results, calendar, student_count)
    # Degrees are often listed by title, which matches no programme of the academic export. In that case, and for a
    # "degree_term" column, take the programme from the student's results.
    is_unknown_programme = ~degrees["programme"].isin(results["programme"].unique())
    if kind != DEGREES or is_unknown_programme.mean() > 0.5:
        degrees["programme"] = degrees["programme"].where(np.zeros(len(degrees), dtype=bool))
    return fill_missing_programmes(degrees, results)
