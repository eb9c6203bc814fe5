"""Detection of the rows below the header that are not data: totals, footers, remarks, rules and repeated headers."""

import re

import numpy as np
import pandas as pd

from engine.tables.inference.distinct_values import DistinctValues, match_pattern, to_boolean_mask
from engine.tables.inference.numbers import parse_numbers
from engine.tables.inference.text import normalize_text
from engine.tables.io.header_detection import is_numeric_text

_TOTAL_LABEL_PATTERN = (
    r"(?i)[(*]*(sub-? ?|gran |grand )?"
    r"((total(es|s)?|totais|promedio|average|recuento)\b.*|(suma?|soma|m[eé]dia|mean)((:| de| of| ge| total).*)?"
    r"|.+ total)"
)
_FOOTER_PATTERN = re.compile(
    r"\b(fuente|fonte|source|notas?|note|generad[oa]|gerad[oa]|generated|impreso|printed|emitido|elaborado|exported"
    r"|pagina|page|registros|records|filas|rows|fin del|end of|fecha|usuario)\b|^[*`#]"
)
_HORIZONTAL_RULE_PATTERN = r"[-=_+ ]{3,}"
_IDENTIFIER_PATTERN = r"[A-Za-z-]*[0-9][A-Za-z0-9-]*"
_PROSE_PATTERN = r"(.* )?[^0-9 ]{4,}( .*)?"
_MAX_FOOTER_ROW_COUNT = 15


def count_filled_cells(frame: pd.DataFrame) -> np.ndarray:
    """Return the number of non-missing cells in each row of a frame of categoricals."""
    return sum((frame[column_index].array.codes >= 0 for column_index in frame), np.zeros(len(frame), np.int16))


def find_decoration_rows(body: pd.DataFrame, header: dict[int, str]) -> np.ndarray:
    """Return a mask of the rows that repeat `header` or are horizontal rules."""
    is_repeated_header = np.full(len(body), len(header) > 1)
    for column_index, text in header.items():
        if is_repeated_header.any():
            is_repeated_header &= to_boolean_mask(body[column_index] == text)
    is_horizontal_rule = _match_cells(body.iloc[:, 0], _HORIZONTAL_RULE_PATTERN)
    if is_horizontal_rule.any():
        is_horizontal_rule &= np.all(
            [
                _match_cells(body[column_index], _HORIZONTAL_RULE_PATTERN) | body[column_index].isna()
                for column_index in body
            ],
            axis=0,
        )
    return is_repeated_header | is_horizontal_rule


def _match_cells(column: pd.Series, pattern: str) -> np.ndarray:
    """Return a mask of the rows of the categorical `column` that fully match `pattern`."""
    return np.append(match_pattern(pd.Series(column.cat.categories), pattern), False)[column.array.codes]


def find_total_rows(body: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows that start with a label such as "Total" and lack a cell that all others have.

    A complete last row with such a label also counts, if the label is in a key column or the row is a sum.
    """
    has_total_label, has_earlier_cell = np.zeros(len(body), bool), np.zeros(len(body), bool)
    for column_index in body:
        has_total_label |= ~has_earlier_cell & _match_cells(body[column_index], _TOTAL_LABEL_PATTERN)
        has_earlier_cell |= body[column_index].array.codes >= 0
        if has_earlier_cell.all():
            break
    if not has_total_label.any() or has_total_label.all():
        return np.zeros(len(body), bool)
    complete_columns = body.columns[body[~has_total_label].notna().all()]
    is_total = has_total_label & body[complete_columns].isna().any(axis=1).to_numpy()
    # "Total" can be a real category, such as a scholarship type. In that case complete rows have the label too.
    if (has_total_label & ~is_total)[:-1].any():
        is_total &= count_filled_cells(body) <= body.shape[1] / 2
    elif has_total_label[-1] and not is_total[-1]:
        is_total[-1] = _is_last_label_in_key_column(body) or _is_last_row_sum(body)
    return is_total


def _is_last_label_in_key_column(body: pd.DataFrame) -> bool:
    """Return True if the last row's label is in a column of numbers or identifiers, where it is not a category."""
    column = body[body.iloc[-1].first_valid_index()].iloc[:-1]
    texts = DistinctValues.from_column(column).texts
    return len(texts) > 0.9 * column.count() or bool(texts.str.contains(r"\d").all())


def _is_last_row_sum(body: pd.DataFrame) -> bool:
    """Return True if a number in the last row is the sum of the numbers above it."""
    for column_index, text in body.iloc[-1].dropna().items():
        if is_numeric_text(text):
            values = parse_numbers(body[column_index]).values
            preceding_values = values.iloc[:-1]
            if (preceding_values > 0).sum() > 2 and np.isclose(values.iloc[-1], preceding_values.sum(), rtol=1e-4):
                return True
    return False


def find_remark_rows(body: pd.DataFrame) -> np.ndarray:
    """Return a mask of the sparse rows that have words where the other rows have an identifier.

    These are page titles, group headings and summary statistics.
    """
    key_column = next(
        (body[column_index] for column_index in body if body[column_index].notna().any()), body.iloc[:, 0]
    )
    has_identifier = _match_cells(key_column, _IDENTIFIER_PATTERN)
    if body.shape[1] < 3 or has_identifier.mean() < 0.7 or has_identifier.all():
        return np.zeros(len(body), bool)
    filled_counts = count_filled_cells(body)
    is_prose = _match_cells(key_column, _PROSE_PATTERN) & (filled_counts < np.median(filled_counts[has_identifier]))
    is_trailing = np.logical_and.accumulate(is_prose[::-1])[::-1]
    is_numeric_row = np.zeros(len(body), bool)
    is_numeric_row[is_trailing] = [
        all(map(is_numeric_text, row.dropna()[1:])) for _, row in body[is_trailing].iterrows()
    ]
    # Trailing rows after an empty line may be a separate summary table.
    is_after_empty_line = np.logical_or.accumulate(is_trailing & (np.diff(body.index, prepend=body.index[0]) > 1))
    return is_prose & (
        (filled_counts == 1)
        | ((is_numeric_row | is_after_empty_line) & (filled_counts < filled_counts[has_identifier].min()))
    )


def count_footer_rows(body: pd.DataFrame) -> int:
    """Return the number of trailing rows that are notes or unlabelled sums."""
    for footer_row_count in range(min(_MAX_FOOTER_ROW_COUNT, len(body) - 1)):
        if not _is_last_row_footer(body.iloc[: len(body) - footer_row_count]):
            return footer_row_count
    return max(0, min(_MAX_FOOTER_ROW_COUNT, len(body) - 1))


def _is_last_row_footer(body: pd.DataFrame) -> bool:
    cells = body.iloc[-1].dropna()
    if all(map(is_numeric_text, cells)):
        return pd.isna(body.iloc[-1, 0]) and body.iloc[:-1, 0].notna().all() and _is_last_row_sum(body)
    text, column = cells.iloc[0], body[cells.index[0]]
    if len(cells) > min(2, body.shape[1] / 2) or (column == text).sum() > 1:
        return False
    if len(cells) == 2 and not is_numeric_text(cells.iloc[1]) and (body[cells.index[1]] == cells.iloc[1]).sum() > 1:
        return False
    is_after_empty_line = body.index[-1] - body.index[-2] > 1
    return (
        _FOOTER_PATTERN.search(normalize_text(text)) is not None
        or text.endswith(":")
        or (is_after_empty_line and " " in text)
    )
