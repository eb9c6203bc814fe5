"""Shared infrastructure: serialization, threads, JIT compilation, encoding, base estimator and disclosure control."""

from engine.core.column_kinds import (
    ColumnKind,
    get_column_kind,
    get_identifier_columns,
    infer_feature_kind,
    mark_identifiers,
)
from engine.core.disclosure import MIN_GROUP_SIZE, get_min_group_size, select_groups_to_pool, should_suppress
from engine.core.encoding import (
    EncodedTable,
    Feature,
    as_data_frame,
    build_feature_matrix,
    encode_labels,
    encode_table,
    format_label,
    parse_numeric_column,
)
from engine.core.estimator import FrameClassifier, TrainingSet, build_training_set, encode_target
from engine.core.jit import compile_helper, compile_inline, compile_kernel, int64
from engine.core.labels import ColumnLabel, ValueLabel
from engine.core.parallel import limit_native_threads, resolve_thread_count, run_in_parallel
from engine.core.serialization import (
    Key,
    StoredFormatError,
    check_format,
    check_keys,
    from_json,
    get_stored_fields,
    get_values_by_key,
    to_field_arguments,
    to_json,
    to_json_bytes,
)

__all__ = [
    "MIN_GROUP_SIZE",
    "ColumnKind",
    "ColumnLabel",
    "EncodedTable",
    "Feature",
    "FrameClassifier",
    "Key",
    "StoredFormatError",
    "TrainingSet",
    "ValueLabel",
    "as_data_frame",
    "build_feature_matrix",
    "build_training_set",
    "check_format",
    "check_keys",
    "compile_helper",
    "compile_inline",
    "compile_kernel",
    "encode_labels",
    "encode_table",
    "encode_target",
    "format_label",
    "from_json",
    "get_column_kind",
    "get_identifier_columns",
    "get_min_group_size",
    "get_stored_fields",
    "get_values_by_key",
    "infer_feature_kind",
    "int64",
    "limit_native_threads",
    "mark_identifiers",
    "parse_numeric_column",
    "resolve_thread_count",
    "run_in_parallel",
    "select_groups_to_pool",
    "should_suppress",
    "to_field_arguments",
    "to_json",
    "to_json_bytes",
]
