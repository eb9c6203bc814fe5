"""Joining two tables that each have one row per student."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import Key, get_identifier_columns, mark_identifiers
from engine.messages import InputError, Message, build_message
from engine.tables.inference.distinct_values import remove_unused_categories
from engine.tables.inference.header_words import is_identifier_header, is_personal_data_header
from engine.tables.inference.text import (
    build_match_keys,
    is_row_counter,
    make_unique_name,
    match_column_names,
    to_categorical,
)

_MAX_REPORTED_IDENTIFIER_COUNT = 500


@dataclass(frozen=True)
class JoinOptions:
    """The user's choices for a join.

    `first_key` and `second_key` name the identifier column of each table, or are None to infer it. `keep_unmatched`
    keeps the students who are in only one table.
    """

    first_key: Annotated[str | None, Key("first_key")] = None
    second_key: Annotated[str | None, Key("second_key")] = None
    keep_unmatched: Annotated[bool, Key("keep_unmatched")] = False


@dataclass(frozen=True)
class JoinReport:
    """The key columns and match counts of a join.

    `only_first_identifiers` and `only_second_identifiers` list the first 500 students who are in only that table.
    `renamed_columns` maps a header of the second table to its name in the joined table, where the two differ.
    """

    first_key: Annotated[str, Key("first_key")]
    second_key: Annotated[str, Key("second_key")]
    matched_count: Annotated[int, Key("matched")]
    only_first_count: Annotated[int, Key("only_first_count")]
    only_second_count: Annotated[int, Key("only_second_count")]
    only_first_identifiers: Annotated[list[str], Key("only_first")]
    only_second_identifiers: Annotated[list[str], Key("only_second")]
    notices: Annotated[list[Message], Key("notices")] = field(default_factory=list)
    renamed_columns: Annotated[dict[str, str], Key("renamed_columns")] = field(default_factory=dict)


def join_student_tables(
    first_table: pd.DataFrame, second_table: pd.DataFrame, options: JoinOptions
) -> tuple[pd.DataFrame, JoinReport]:
    """Join two typed tables on their student identifiers, and return the result with a report.

    Matched students come in the order of `first_table`. With `options.keep_unmatched`, the others follow. A column with
    the same name and values in both tables is kept once. Raise `InputError` if no key is found, if a key is repeated,
    or if no student matches.
    """
    first_key, second_key = _choose_join_keys(first_table, second_table, options)
    notices: list[Message] = []
    first_table, second_table = (_drop_duplicate_rows(table, notices) for table in (first_table, second_table))
    first_keys, second_keys = build_match_keys(first_table[first_key], second_table[second_key])
    _check_unique_keys(first_keys, first_table[first_key], "first")
    _check_unique_keys(second_keys, second_table[second_key], "second")
    matching_rows = first_keys.map(pd.Series(second_keys.dropna().index, second_keys.dropna())).fillna(-1).to_numpy(int)
    if (matching_rows < 0).all():
        raise InputError("tables.join_unmatched", first=first_key, second=second_key)
    matched_rows, only_first_rows = np.flatnonzero(matching_rows >= 0), np.flatnonzero(matching_rows < 0)
    only_second_rows = np.setdiff1d(second_table.index, matching_rows)

    left_indices, right_indices = matched_rows, matching_rows[matched_rows]
    if options.keep_unmatched:
        left_indices = np.concatenate([left_indices, only_first_rows, np.full(len(only_second_rows), -1)])
        right_indices = np.concatenate([right_indices, np.full(len(only_first_rows), -1), only_second_rows])
    joined_table = first_table.reindex(left_indices).reset_index(drop=True)
    added_columns = second_table.reindex(right_indices).reset_index(drop=True)
    joined_table[first_key] = _to_strings(joined_table[first_key]).fillna(_to_strings(added_columns.pop(second_key)))
    identifiers = [first_key, *get_identifier_columns(first_table)]
    renamed_columns = {}
    shared_columns = match_column_names(added_columns, joined_table)
    for name in added_columns:
        if name in shared_columns and _to_strings(added_columns[name]).equals(
            _to_strings(joined_table[shared_columns[name]])
        ):
            continue
        new_name = make_unique_name(name, joined_table)
        if new_name != name:
            renamed_columns[name] = new_name
            notices.append(build_message("tables.in_both_files", header=name, name=new_name))
        joined_table[new_name] = added_columns[name]
        if name in get_identifier_columns(second_table):
            identifiers.append(new_name)

    report = JoinReport(
        first_key,
        second_key,
        matched_count=len(matched_rows),
        only_first_count=len(only_first_rows),
        only_second_count=len(only_second_rows),
        only_first_identifiers=_list_reported_identifiers(first_table[first_key], only_first_rows),
        only_second_identifiers=_list_reported_identifiers(second_table[second_key], only_second_rows),
        notices=notices,
        renamed_columns=renamed_columns,
    )
    return mark_identifiers(remove_unused_categories(joined_table), list(dict.fromkeys(identifiers))), report


def find_repeated_students(table: pd.DataFrame) -> tuple[str, int, int] | None:
    """Return `(identifier column, student count, count of students with several rows)`.

    Return None if no student repeats, or if the table has no identifier other than row counters and personal data.
    """
    identifier_columns = [name for name in get_identifier_columns(table) if not is_row_counter(table[name])]
    if not identifier_columns:
        return None
    name = max(identifier_columns, key=lambda name: (is_identifier_header(name), table[name].nunique()))
    row_counts = table[name].value_counts()
    repeated_count = int((row_counts > 1).sum())
    return (name, len(row_counts), repeated_count) if repeated_count and not is_personal_data_header(name) else None


def _to_strings(column: pd.Series) -> pd.Series:
    return to_categorical(column).astype("str")


def _list_reported_identifiers(key_column: pd.Series, row_indices: np.ndarray) -> list[str]:
    return _to_strings(key_column.iloc[row_indices[:_MAX_REPORTED_IDENTIFIER_COUNT]]).fillna("").tolist()


def _drop_duplicate_rows(table: pd.DataFrame, notices: list[Message]) -> pd.DataFrame:
    """Return `table` without duplicate rows and with a new index. Append a notice if there were any."""
    is_duplicate = table.duplicated()
    if is_duplicate.any():
        notices.append(build_message("tables.copies_removed", count=int(is_duplicate.sum())))
    return table[~is_duplicate].reset_index(drop=True)


def _check_unique_keys(keys: pd.Series, key_column: pd.Series, file_label: str) -> None:
    is_repeated = keys.duplicated() & keys.notna()
    if is_repeated.any():
        raise InputError(
            "tables.student_repeated", file=file_label, column=key_column.name, count=int(keys[is_repeated].nunique())
        )


def _list_key_candidates(table: pd.DataFrame, requested_key: str | None) -> list[str]:
    """Return the requested column if it exists, else the identifier columns, else unique leading columns."""
    if requested_key and (matches := match_column_names([requested_key], table)):
        return [matches[requested_key]]
    identifiers = get_identifier_columns(table)
    return identifiers[:8] or [name for name in table.columns[:3] if table[name].is_unique]


def _choose_join_keys(first_table: pd.DataFrame, second_table: pd.DataFrame, options: JoinOptions) -> tuple[str, str]:
    """Return the best pair of key columns. Raise `InputError` if there is none, or if it only numbers the rows."""
    key_pairs = [
        (first_key, second_key)
        for first_key in _list_key_candidates(first_table, options.first_key)
        for second_key in _list_key_candidates(second_table, options.second_key)
    ]
    if not key_pairs:
        raise InputError("tables.join_key_unknown")

    def score_key_pair(pair: tuple[str, str]) -> tuple[bool, bool, bool, int]:
        first_keys, second_keys = build_match_keys(first_table[pair[0]], second_table[pair[1]])
        shared_key_count = int(first_keys.dropna().drop_duplicates().isin(second_keys).sum())
        # Rank down row counters, which match perfectly by accident, and names, which two students can share.
        return (
            shared_key_count > 0,
            not is_row_counter(first_keys),
            not is_personal_data_header(pair[0]),
            shared_key_count,
        )

    best_pair = max(key_pairs, key=score_key_pair) if len(key_pairs) > 1 else key_pairs[0]
    are_row_counters = all(
        is_row_counter(_to_strings(table[key]))
        for table, key in zip((first_table, second_table), best_pair, strict=True)
    )
    if are_row_counters and not (options.first_key or is_identifier_header(best_pair[0])):
        raise InputError("tables.join_key_unknown")
    return best_pair
