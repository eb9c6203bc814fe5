"""The findings of a finished study: headline groups, factors, calibration and error rates by group."""

from engine.findings.error_rates import partition_demographic_columns
from engine.findings.findings import (
    MIN_RATE_SAMPLE_SIZE,
    BinOutcomes,
    ColumnErrorRates,
    Factor,
    Findings,
    GainsPoint,
    GroupErrorRates,
    HeadlineGroup,
    Proportion,
    ValueBin,
)
from engine.findings.gathering import gather_findings
from engine.findings.reliability import (
    TrustVerdict,
    compute_calibration_error,
    determine_verdict,
    is_calibrated,
    list_cautions,
    select_default_gains_point,
)

__all__ = [
    "MIN_RATE_SAMPLE_SIZE",
    "BinOutcomes",
    "ColumnErrorRates",
    "Factor",
    "Findings",
    "GainsPoint",
    "GroupErrorRates",
    "HeadlineGroup",
    "Proportion",
    "TrustVerdict",
    "ValueBin",
    "compute_calibration_error",
    "determine_verdict",
    "gather_findings",
    "is_calibrated",
    "list_cautions",
    "partition_demographic_columns",
    "select_default_gains_point",
]
