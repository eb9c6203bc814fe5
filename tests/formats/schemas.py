"""Describes every stored format without Python names. `python -m tests.formats` rewrites the snapshots."""

import inspect
import io
import json
import re
from dataclasses import MISSING, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, get_args, get_origin

import numpy as np
import pandas as pd
from django.apps import apps

from engine import ID3
from engine.advising.catalog import CourseCatalog
from engine.advising.learning import PassModelMetadata
from engine.comparison.runner import ComparisonPart
from engine.core.serialization import get_stored_fields, to_json
from engine.records.histories import follow
from engine.records.ingest.loading import read_records
from engine.scoring.classifying import assign_leaves
from engine.studies.fitting import FittedPart
from engine.studies.results import StudyResult
from engine.trees.tree import Tree
from retention.api.endpoints import api
from retention.core.messages import load_message_templates
from retention.core.models import DocumentField
from tests.engine.advising import factories

SCHEMA_SNAPSHOT = Path(__file__).with_name("schemas.txt")
MESSAGE_SNAPSHOT = Path(__file__).with_name("messages.txt")

# Documents in files and in job parts. The others in use there (fold models, networks, options) are nested in these.
FILE_DOCUMENT_TYPES = {
    "adviser_header": PassModelMetadata,
    "comparison_part": ComparisonPart,
    "study_part": FittedPart,
    "study_result": StudyResult,
    "transcript_outline": CourseCatalog,
}
COLUMN_DOCUMENT_TYPES = {
    f"{model._meta.db_table}.{field.column}": field.document_type
    for model in apps.get_models()
    for field in model._meta.concrete_fields
    if isinstance(field, DocumentField)
}
DOCUMENT_TYPES = FILE_DOCUMENT_TYPES | COLUMN_DOCUMENT_TYPES

_SCALAR_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null", Any: "any"}


@cache
def fit_tree():
    return ID3().fit(pd.DataFrame({"school": ["a", "b"] * 5}), ["leaves", "continues"] * 5).tree_


def build_archives():
    """Return a sample of each npz format, with the function that reads it."""
    counsellor = factories.get_trained_counsellor()
    leaf_assignments = assign_leaves(fit_tree(), pd.DataFrame({"school": ["a"]}))
    samples = {"forest": counsellor.model.forest, "transcript": counsellor.transcript, "places": leaf_assignments}
    return {name: (sample.to_bytes(), sample.from_bytes) for name, sample in samples.items()}


def iter_schema_lines(path, annotation, seen_paths):
    """Yield a line per value in `annotation`. A dataclass is expanded once, at the path recorded in `seen_paths`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        yield from iter_schema_lines(path, annotation.__value__, seen_paths)
    elif annotation is Tree:
        yield f"{path}: tree"
    elif annotation in seen_paths:
        yield f"{path}: as {seen_paths[annotation]}"
    elif is_dataclass(annotation):
        seen_paths[annotation] = path
        for key, field in sorted(get_stored_fields(annotation).items()):
            default = "" if field.default is MISSING else f" (default {json.dumps(to_json(field.default))})"
            lines = list(iter_schema_lines(f"{path}.{key}", field.annotation, seen_paths))
            yield from [lines[0] + default] if len(lines) == 1 else lines
    elif origin is UnionType and all(member in _SCALAR_NAMES for member in arguments):
        yield f"{path}: {' | '.join(sorted(_SCALAR_NAMES[member] for member in arguments))}"
    elif origin is UnionType:
        members = [member for member in arguments if member is not NoneType]
        for index, member in enumerate(members):
            suffix = "?" * (NoneType in arguments) + f"<{index}>" * (len(members) > 1)
            yield from iter_schema_lines(path + suffix, member, seen_paths)
    elif origin is list or ... in arguments:
        yield from iter_schema_lines(f"{path}[]", arguments[0], seen_paths)
    elif origin is dict:
        yield from iter_schema_lines(f"{path}.*", arguments[1], seen_paths)
    elif origin is tuple:
        for index, item in enumerate(arguments):
            yield from iter_schema_lines(f"{path}[{index}]", item, seen_paths)
    elif origin is Literal:
        yield f"{path}: one of {json.dumps(sorted(arguments))}"
    elif issubclass(annotation, Enum):
        # In order of definition, because transcripts store a result as its index.
        yield f"{path}: one of {json.dumps([member.value for member in annotation])}"
    else:
        yield f"{path}: {_SCALAR_NAMES[annotation]}"


def describe_schemas():
    seen_paths = {}
    lines = [
        line for name in sorted(DOCUMENT_TYPES) for line in iter_schema_lines(name, DOCUMENT_TYPES[name], seen_paths)
    ]
    lines += [f"tree.{key}" for key in sorted(fit_tree().to_json())]
    for name, (content, _) in build_archives().items():
        arrays = dict(np.load(io.BytesIO(content)))
        header = json.loads(arrays.pop("header").tobytes()) if "header" in arrays else {}
        lines += [f"{name}.npz.header.{key}" for key in sorted(header)]
        lines += [f"{name}.npz.{key}: {array.ndim}D {array.dtype.kind}" for key, array in sorted(arrays.items())]
    features = factories.get_trained_counsellor().model.forest.trees[0].features
    lines += sorted(f"adviser_features.{feature.name}" for feature in features)
    files = {
        kind: table.to_csv(sep="\t", index=False).encode() for kind, table in factories.build_export_tables().items()
    }
    histories = follow(read_records(factories.MAPPING, **files)).histories.students
    lines += sorted(f"histories.parquet.{column}" for column in histories)
    api_schemas = api.get_openapi_schema()["components"]["schemas"].values()
    return lines + sorted(f"api: {', '.join(schema.get('properties') or schema['enum'])}" for schema in api_schemas)


def describe_messages():
    """Return a line per message code with the parameters that its text or function reads."""
    lines = []
    for code, template in sorted(load_message_templates().items()):
        if callable(template):
            parameters = inspect.signature(template).parameters.values()
            names = {parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD}
        else:
            names = set(re.findall(r"%\((\w+)\)", str(template)))
        lines.append(" ".join([code, *sorted(names)]))
    return lines
