"""Compare the error rates of the held-out predictions between groups of students."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.core import infer_feature_kind
from engine.evaluation import HeldOutPredictions
from engine.findings.binning import BinnedColumn, bin_column
from engine.findings.findings import (
    MIN_RATE_SAMPLE_SIZE,
    ColumnErrorRates,
    GroupErrorRates,
    Proportion,
    ValueBin,
    estimate_proportion,
)
from engine.findings.reliability import HeldOutRisks
from engine.tables import split_words

# Spanish, English and Portuguese headers of demographic columns, in order of display priority.
_DEMOGRAPHIC_PATTERNS = [
    re.compile(rf"\b({pattern})\b")
    for pattern in (
        r"sexo?|gender|genero",
        r"rac[ea]|raza|ethnic\w*|etni\w+|indigen\w+",
        r"region|regiao|zon[ae]|provinc\w+|rural|residenc\w+|procedencia|displaced",
        r"school|colegio|liceo|escuela|escola",
        r"disab\w+|discapacidad|deficiencia|special needs",
        r"age|edad|idade",
        r"scholarship|beca|bolsa|income|ingresos|renda|estrato|socioeconomic\w*",
        r"na[ct]ionali\w+|interna[ct]ional|citizen\w*",
    )
]

# The smallest gap to report. With thousands of students, a gap can be significant and still negligible.
MIN_ERROR_RATE_GAP = 0.05


class _ErrorWeights(NamedTuple):
    """Each prediction's contribution to the numerator (`errors`) and denominator (`eligible`) of an error rate."""

    errors: np.ndarray
    eligible: np.ndarray


class ErrorRateCalculator:
    """Computes misclassification, miss and false-alarm rates for groups of held-out students.

    A student is flagged if the predicted class is the positive one or, when `flagged_percent` is not None, if they are
    in that percentage of highest risk.
    """

    def __init__(self, held_out: HeldOutPredictions, risks: HeldOutRisks, flagged_percent: int | None) -> None:
        y_pred, is_positive = held_out.probabilities.argmax(axis=1), risks.is_positive
        flag_probabilities = (
            (y_pred == 0).astype(float)
            if flagged_percent is None
            else risks.compute_contact_probabilities(flagged_percent)
        )
        self._rows, self._student_indices, prediction_counts = np.unique(
            held_out.rows, return_inverse=True, return_counts=True
        )
        # Each student has a total weight of 1, however often they were held out.
        weights = 1 / prediction_counts[self._student_indices]
        self._weights_by_rate = {
            "wrong": _ErrorWeights((y_pred != held_out.truth) * weights, weights),
            "missed": _ErrorWeights((1 - flag_probabilities) * is_positive * weights, is_positive * weights),
            "false_alarms": _ErrorWeights(flag_probabilities * ~is_positive * weights, ~is_positive * weights),
        }

    def compute_overall_rates(self) -> GroupErrorRates:
        return self._compute_bin_rates(BinnedColumn([ValueBin()], np.zeros(len(self._rows), dtype=np.intp)))[0]

    def compute_column_rates(self, column: pd.Series) -> ColumnErrorRates:
        """Return the error rates for each bin of `column`, which has one value per row of the study's table."""
        groups = self._compute_bin_rates(bin_column(column.iloc[self._rows]))
        return ColumnErrorRates(str(column.name), infer_feature_kind(column), groups)

    def _compute_bin_rates(self, binned_column: BinnedColumn) -> list[GroupErrorRates]:
        codes = binned_column.codes[self._student_indices]
        bin_sizes = np.bincount(binned_column.codes)
        sums_by_rate = {
            rate_name: [np.bincount(codes, values) for values in error_weights]
            for rate_name, error_weights in self._weights_by_rate.items()
        }
        groups = []
        for bin_index, value_bin in enumerate(binned_column.bins):
            group_rates = {
                rate_name: _estimate_rate(errors[bin_index], eligible_weights[bin_index])
                for rate_name, (errors, eligible_weights) in sums_by_rate.items()
            }
            complement_rates = {
                rate_name: _estimate_rate(
                    errors.sum() - errors[bin_index], eligible_weights.sum() - eligible_weights[bin_index]
                )
                for rate_name, (errors, eligible_weights) in sums_by_rate.items()
            }
            elevated_rate_names = [
                rate_name
                for rate_name in sums_by_rate
                if _is_elevated(group_rates[rate_name], complement_rates[rate_name])
            ]
            groups.append(
                GroupErrorRates(
                    value_bin,
                    int(bin_sizes[bin_index]),
                    group_rates["wrong"],
                    group_rates["missed"],
                    group_rates["false_alarms"],
                    elevated_rate_names,
                )
            )
        return groups


def _estimate_rate(error_weight: float, eligible_weight: float) -> Proportion | None:
    if round(eligible_weight) < MIN_RATE_SAMPLE_SIZE:
        return None
    return estimate_proportion(error_weight, eligible_weight)


def _is_elevated(group_rate: Proportion | None, complement_rate: Proportion | None) -> bool:
    """Return True if `group_rate` exceeds `complement_rate` by `MIN_ERROR_RATE_GAP`, with disjoint intervals."""
    if group_rate is None or complement_rate is None:
        return False
    return (
        group_rate.interval.low > complement_rate.interval.high
        and group_rate.value - complement_rate.value >= MIN_ERROR_RATE_GAP
    )


def partition_demographic_columns(columns: list[str]) -> tuple[list[str], list[str]]:
    """Return the demographic `columns`, in the order of `_DEMOGRAPHIC_PATTERNS`, and the remaining columns."""
    normalized_names = {column: " ".join(split_words(column)) for column in columns}
    demographic_columns = dict.fromkeys(
        column for pattern in _DEMOGRAPHIC_PATTERNS for column in columns if pattern.search(normalized_names[column])
    )
    return list(demographic_columns), [column for column in columns if column not in demographic_columns]
