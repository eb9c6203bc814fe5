"""Normalization and matching of headers, category spellings, missing-value markers and identifiers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import Key
from engine.tables.inference.distinct_values import DistinctValues, match_pattern

_COMBINING_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
_INSIGNIFICANT_SPACE_PATTERN = re.compile(r"(?<!\d) | (?!\d)")  # "1 2" is not "12"
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")

# Tokens that programs write for a null. They are never category names, so they are missing in a column of any kind.
NULL_TOKENS = frozenset(
    [
        "?",
        "NULL",
        "\\N",
        "#N/A",
        "#N/D",
        "#DIV/0!",
        "#¡DIV/0!",
        "#VALUE!",
        "#¡VALOR!",
        "#REF!",
        "#¡REF!",
        "#NULL!",
        "null",
        "(null)",
        "NaN",
        "nan",
        "NaT",
        "<NA>",
        "#NUM!",
        "#¡NUM!",
        "#NAME?",
        "#¿NOMBRE?",
        "#¡NULO!",
    ]
)
# Sentinel dates that databases store when a required date is unknown.
PLACEHOLDER_DATE_PATTERN = (
    r"(0?1[-/.]0?1[-/.](1900|1753|0001)|(1900|1753|0001)-01-01|30/12/1899|1899-12-30|31/12/9999|9999-12-31)( .*)?"
)
_MISSING_MARKER_PATTERN = re.compile(
    r"na|nan|nat|nd|sd|nr|null|nulo|none|missing|unknown|blank|vacio|vazio|desconocid[oa]|desconhecid[oa]"
    r"|(sin|sem)(informacion|informacao|info|datos?|dados?|registro|nota|calificacion|fecha|data|valor)"
    r"|(sin|sem)(especificar|definir|respuesta|resposta)|ns(nr|nc)|no(responde|sabe|contesta|answer|response)"
    r"|(no|nao|not)(informacion|info|datos?|data|registr[oa]|registrad[oa]|aplica|aplicable|consta|tiene|tem|hay|nota"
    r"|disponible|disponivel|available|applicable|informad[oa]|declarad[oa]|indica|reporta|reported)|"
)


@dataclass(frozen=True)
class SpellingMerge:
    """A category's `canonical_spelling` and the `variants` that merge into it."""

    canonical_spelling: Annotated[str, Key("kept")]
    variants: Annotated[list[str], Key("spellings")]


def normalize_text(text: str) -> str:
    """Return `text` in lower case, without accents and with single spaces. Signs are kept, so A+ and A- differ."""
    if not text.isascii():
        text = _COMBINING_ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(text.casefold().split())


def to_spelling_key(text: str) -> str:
    """Return a key that ignores case, accents, and spaces other than those between digits."""
    return _INSIGNIFICANT_SPACE_PATTERN.sub("", normalize_text(text))


def split_words(header: str) -> list[str]:
    """Return the normalized words of `header`: "notaAdmisión_2" gives "nota", "admision" and "2"."""
    return re.findall(r"[^\W_]+", normalize_text(_WORD_BOUNDARY_PATTERN.sub(" ", header)))


def to_header_key(header: str) -> str:
    """Return a key like `to_spelling_key` that also ignores all spaces and the punctuation between words."""
    return re.sub(r"[_.'’()/:]|-(?=\w)| ", "", to_spelling_key(header))


def match_column_names(names: Iterable[str], candidates: Iterable[str]) -> dict[str, str]:
    """Map `names` one-to-one to `candidates`: by equality, then by spelling key, then by header key.

    Names without a match are omitted.
    """
    unmatched_names, unmatched_candidates = list(names), list(candidates)
    pairs: dict[str, str] = {}
    key_functions: list[Callable[[str], str]] = [str, to_spelling_key, to_header_key]
    for key_function in key_functions:
        candidates_by_key = {key_function(name): name for name in reversed(unmatched_candidates)}
        pairs |= {
            name: candidates_by_key.pop(key_function(name))
            for name in unmatched_names
            if key_function(name) in candidates_by_key
        }
        matched_candidates = set(pairs.values())
        unmatched_names = [name for name in unmatched_names if name not in pairs]
        unmatched_candidates = [name for name in unmatched_candidates if name not in matched_candidates]
    return pairs


def make_unique_name(name: str, existing_names: Iterable[str]) -> str:
    """Return `name`, with a suffix such as " (2)" if it is already in `existing_names`."""
    reserved_names, candidate, suffix_number = set(existing_names), name, 1
    while candidate in reserved_names:
        suffix_number += 1
        candidate = f"{name} ({suffix_number})"
    return candidate


def is_missing_marker(text: str) -> bool:
    """Return True if `text` denotes a missing value in a column of numbers or dates, as "N/A" and "-" do."""
    if text in NULL_TOKENS or text.lower() == "s/i":
        return True
    return _MISSING_MARKER_PATTERN.fullmatch(re.sub(r"[\s./()<>?*_–—-]", "", normalize_text(text))) is not None


def find_missing_markers(column: DistinctValues, candidate_mask: np.ndarray) -> np.ndarray:
    """Return a mask of the texts of `column` that are in `candidate_mask` and denote a missing value."""
    is_missing = np.zeros(len(candidate_mask), bool)
    if not candidate_mask.any():
        return is_missing
    is_unnumbered_candidate = candidate_mask & match_pattern(column.texts, "[^1-9]*")
    is_missing[is_unnumbered_candidate] = [
        is_missing_marker(text) or not text.strip("0/-: ") for text in column.texts[is_unnumbered_candidate]
    ]
    return is_missing | (candidate_mask & match_pattern(column.texts, PLACEHOLDER_DATE_PATTERN))


def strip_zero_decimals(texts: pd.Series) -> pd.Series:
    """Remove the ".0" that some exports append to integers, unless `texts` also has non-integer numbers."""
    if not match_pattern(texts, r"-?\d+[.,]0{1,2}").any() or match_pattern(texts, r"-?\d+[.,]\d*[1-9]\d*").any():
        return texts
    return texts.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def merge_spellings(column: DistinctValues) -> tuple[list[str], list[SpellingMerge]]:
    """Return the canonical spelling of each text of `column`, and the merges that this makes.

    The canonical spelling is the most frequent of the texts that differ only in case, spaces or accents.
    """
    texts = strip_zero_decimals(column.texts).tolist()
    indices_by_key: dict[str, list[int]] = defaultdict(list)
    for text_index, text in enumerate(texts):
        indices_by_key[to_spelling_key(text)].append(text_index)

    def rank_spelling(text_index: int) -> tuple[int, bool, bool, int, str]:
        text = texts[text_index]
        return -column.counts[text_index], text.isascii(), text.isupper(), text.count("  "), text

    merges = []
    for text_indices in indices_by_key.values():
        if len(text_indices) > 1:
            canonical_spelling = texts[min(text_indices, key=rank_spelling)]
            if variants := sorted({texts[text_index] for text_index in text_indices} - {canonical_spelling}):
                merges.append(SpellingMerge(canonical_spelling, variants))
            for text_index in text_indices:
                texts[text_index] = canonical_spelling
    return texts, merges


def to_categorical(column: pd.Series) -> pd.Series:
    """Return `column` as a categorical of the texts that occur in it, so that a 0/1 outcome has two classes."""
    distinct = DistinctValues.from_column(column)
    return distinct.relabel_rows(distinct.texts).rename(column.name)


def is_row_counter(keys: pd.Series) -> bool:
    """Return True if the first 50 `keys` are the consecutive integers from 0 or 1, as strings."""
    return any(keys.iloc[:50].tolist() == [str(start + row) for row in range(min(len(keys), 50))] for start in (0, 1))


def build_match_keys(*columns: pd.Series) -> list[pd.Series]:
    """Return a series of text keys for each of `columns`, in which equal keys denote the same identifier.

    Case is ignored. So are punctuation and leading zeros, except in identifiers that one column distinguishes by them:
    a file that has both 012 and 12 means two students.
    """
    distinct_columns = [DistinctValues.from_column(column) for column in columns]
    keys = [_normalize_identifiers(column.texts) for column in distinct_columns]
    for normalizer in (_strip_punctuation, _strip_leading_zeros):
        keys = _normalize_without_collisions(keys, normalizer)
    return [
        pd.Series(key.array.take(column.codes, allow_fill=True), index=column.index)
        for key, column in zip(keys, distinct_columns, strict=True)
    ]


def _normalize_identifiers(texts: pd.Series) -> pd.Series:
    return strip_zero_decimals(texts.str.strip()).str.upper()


def _strip_punctuation(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"[\s.,-]", "", regex=True)


def _strip_leading_zeros(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"^0+(\d+)$", r"\1", regex=True)


def _normalize_without_collisions(
    keys: list[pd.Series], normalizer: Callable[[pd.Series], pd.Series]
) -> list[pd.Series]:
    """Apply `normalizer` to each series of `keys`, except where that would merge distinct keys of any one series."""
    normalized_keys = [normalizer(key) for key in keys]
    if all(new_keys.equals(old_keys) for new_keys, old_keys in zip(normalized_keys, keys, strict=True)):
        return keys
    unique_keys_by_file = [
        new_keys[~old_keys.duplicated()] for new_keys, old_keys in zip(normalized_keys, keys, strict=True)
    ]
    colliding_keys = pd.concat([new_keys[new_keys.duplicated()] for new_keys in unique_keys_by_file])
    return [
        new_keys.mask(new_keys.isin(colliding_keys), old_keys)
        for new_keys, old_keys in zip(normalized_keys, keys, strict=True)
    ]
