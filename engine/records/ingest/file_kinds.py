"""Infer the `FileKind` of an upload from its file name and columns."""

import re

from engine.records.ingest.headers import score_header
from engine.records.mapping import FileKind
from engine.records.sources import ExportSource, has_same_headers
from engine.tables import match_column_names, split_words

_FILE_NAME_PATTERNS = {
    FileKind.PREREQUISITES: r"requisit|prereq|correlativ",
    FileKind.EQUIVALENCES: r"equival|homolog",
    FileKind.DEGREES: r"degree|gradua|titul|egres|formad|conclu|diplom",
    FileKind.PLAN: r"\bplan|curricul|malla|pensum|matriz",
    FileKind.ADMISSION: r"admis|ingres|student|estudiant|alumn|aluno",
    FileKind.ACADEMIC: r"academ|nota|grades|histor|kardex|transcript|calificac|course|term",
    FileKind.SCALE: r"scale|escala",
}


def propose_file_kinds(sources: list[ExportSource]) -> list[FileKind | None]:
    """Return the kind of each of `sources`.

    Files with the same headers, such as one per year, get the same kind. The kind is None for a lookup table, and for a
    file whose possible kinds were all assigned to better matches.
    """
    candidates = [
        (score + _matches_file_name(source, kind), len(source.frame), source_index, kind)
        for source_index, source in enumerate(sources)
        for kind, score in _score_file_kinds(source).items()
        if score
    ]
    kinds: list[FileKind | None] = [None] * len(sources)
    for _, _, source_index, kind in sorted(candidates, reverse=True):
        if kinds[source_index] is None and kind not in kinds:
            for other_index, source in enumerate(sources):
                is_named_as_other_kind = not _matches_file_name(source, kind) and any(
                    _matches_file_name(source, other_kind) for other_kind in FileKind
                )
                if other_index == source_index or (
                    has_same_headers(source, sources[source_index]) and not is_named_as_other_kind
                ):
                    kinds[other_index] = kinds[other_index] or kind
    return kinds


def is_possible_lookup_table(source: ExportSource) -> bool:
    """Return True if `source` has several columns, one of which is nearly unique and could be a key."""
    frame = source.frame
    return len(frame.columns) > 1 and any(len(frame[header].cat.categories) >= 0.95 * len(frame) for header in frame)


def is_incremental_export(old_source: ExportSource, new_source: ExportSource, headers: list[str]) -> bool:
    """Return True if `new_source` extends `old_source` instead of replacing it.

    That is the case if both have the same columns and under 90% of the old rows have a key that occurs in the new file.
    `headers` names the key columns, such as the student or the term.
    """
    if (
        not headers
        or not has_same_headers(old_source, new_source)
        or len(match_column_names(headers, old_source.frame)) < len(headers)
    ):
        return False
    old_keys, new_keys = (
        source.join_columns([match_column_names(headers, source.frame)[header] for header in headers])
        for source in (old_source, new_source)
    )
    return bool(old_keys.isin(new_keys.cat.categories).mean() < 0.9)


def _matches_file_name(source: ExportSource, kind: FileKind) -> bool:
    return bool(re.search(_FILE_NAME_PATTERNS[kind], " ".join(split_words(source.name))))


def _score_file_kinds(source: ExportSource) -> dict[FileKind, float]:
    """Return a score for each kind that the columns of `source` could represent; 0 rules the kind out."""
    frame = source.frame

    def has_role(role: str, min_score: int = 1) -> bool:
        return any(score_header(header, role) >= min_score for header in frame)

    distinct_counts = {header: len(frame[header].cat.categories) for header in frame}
    id_distinct_counts = [distinct_counts[header] for header in frame if score_header(header, "student")]
    has_course_column = has_role("course") or has_role("course_prefix") or has_role("old")
    if (
        has_role("student", 4)
        or (id_distinct_counts and (not has_course_column or has_role("grade")))
        or (has_role("term") and has_role("grade"))
    ):
        has_row_per_student = max(id_distinct_counts or distinct_counts.values()) > 0.8 * len(frame)
        if not has_row_per_student:
            return {FileKind.ACADEMIC: 2 + has_role("course") / 2}
        is_graduate_list = _matches_file_name(source, FileKind.DEGREES) or (
            has_role("degree_term") and len(frame.columns) <= 10
        )
        return {
            FileKind.ADMISSION: 1.2 + has_role("entry_term"),
            FileKind.DEGREES: 1.7 if is_graduate_list else 0.5 * (has_role("term") and len(frame.columns) <= 3),
            FileKind.ACADEMIC: has_role("term")
            * (2.5 if has_role("course") and has_role("grade") and not has_role("entry_term") else 0.4),
        }
    has_plan_position = has_role("year") or has_role("semester")
    return {
        FileKind.PLAN: has_course_column * (2.5 if has_plan_position else 0),
        FileKind.PREREQUISITES: has_course_column * 2 * has_role("requires"),
        FileKind.EQUIVALENCES: has_course_column
        * (2 * has_role("old") or any("equival" in header.lower() for header in frame)),
        FileKind.SCALE: 2 * (has_role("grade") and has_role("points") and len(frame) < 40),
    }
