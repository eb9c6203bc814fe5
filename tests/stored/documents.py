"""Decodes and encodes every stored document of a restored installation, through `Installation.evaluate_expression`."""

import io
import json

import numpy as np
import pyarrow.parquet
from django.apps import apps
from django.conf import settings
from django.db import models, transaction

from engine.advising.learning import PassModel
from engine.advising.transcript import Transcript
from engine.comparison.result import ComparisonOptions
from engine.comparison.runner import ComparisonPart
from engine.core.serialization import from_json, to_json, to_json_bytes
from engine.learners.bayes.network import StoredNetwork
from engine.records.questions import Question
from engine.scoring.classifying import LeafAssignments
from engine.studies.fitting import FittedPart
from engine.studies.results import StudyModel, StudyResult
from retention.comparisons.models import Comparison
from retention.core.models import DocumentField
from retention.jobs.models import Part
from retention.storage.files import load_frame, read_file_bytes, save_frame
from retention.storage.models import StoredFile
from retention.studies.models import Study
from retention.studies.selectors import load_study_context
from retention.studies.tasks import save_finished_study

PARQUET, HELD_OUT, OPAQUE = "Parquet", "held-out predictions", "never decoded into a dataclass"

# The type of every stored file, and of every JSON field but a `DocumentField`. A missing field fails the test.
DOCUMENT_TYPES = {
    "advising.Adviser": {"transcript": Transcript, "model": PassModel},
    "comparisons.Comparison": {"aucs": OPAQUE, "networks": dict[str, StoredNetwork]},
    "datasets.Dataset": {"table": PARQUET, "current_table": PARQUET},
    "datasets.Upload": {"file": OPAQUE},
    "documents.Download": {"file": OPAQUE},
    "jobs.Part": {"arguments": OPAQUE},
    "records.ExportFile": {"file": OPAQUE, "samples": OPAQUE},
    "records.Exports": {"histories": PARQUET},
    "storage.Chunk": {"file": OPAQUE},
    "students.StudentFile": {
        "file": OPAQUE,
        "table": PARQUET,
        "leaf_assignments": LeafAssignments,
    },
    "studies.Study": {
        "sensitive_columns": OPAQUE,
        "source": PARQUET,
        "current_students": PARQUET,
        "result": StudyResult,
        "table": PARQUET,
        "held_out_predictions": HELD_OUT,
        "fold_models": list[StudyModel],
    },
}
ARGUMENT_TYPES = {"options": ComparisonOptions, "questions": list[Question]}


def round_trip(document_type, stored_value):
    """Decode `stored_value`, a JSON value, bytes or a `StoredFile`, as the application does, and re-encode it."""
    if document_type == PARQUET:
        return save_frame(stored_value.programme, load_frame(stored_value))
    if document_type == HELD_OUT:
        study = Study.objects.get(held_out_predictions=stored_value)
        save_finished_study(study, load_study_context(study).finished_study, study.findings)
        return study.held_out_predictions
    content = read_file_bytes(stored_value) if isinstance(stored_value, StoredFile) else stored_value
    if hasattr(document_type, "from_bytes"):
        return document_type.from_bytes(content).to_bytes()
    if isinstance(content, bytes):
        return to_json_bytes(from_json(document_type, json.loads(content)), document_type)
    return to_json(from_json(document_type, content), document_type)


def iter_documents():
    """Yield the field label, type and stored value of each document."""
    for model in apps.get_models():
        for field in model._meta.concrete_fields if model._meta.app_label in settings.OWN_APPS else []:
            if isinstance(field, models.JSONField) or field.related_model is StoredFile:
                is_typed = isinstance(field, DocumentField)
                document_type = field.document_type if is_typed else DOCUMENT_TYPES[model._meta.label][field.name]
                for value in model.objects.values_list(field.name, flat=True):
                    if value and document_type != OPAQUE:
                        stored_value = StoredFile.objects.get(pk=value) if field.is_relation else value
                        yield str(field), document_type, stored_value
    for part in Part.objects.all():
        for name in ARGUMENT_TYPES.keys() & part.arguments.keys():
            yield f"jobs.Part.arguments.{name}", ARGUMENT_TYPES[name], part.arguments[name]
        if part.result:
            is_comparison = Comparison.objects.filter(job=part.job_id).exists()
            yield "jobs.Part.result", ComparisonPart if is_comparison else FittedPart, bytes(part.result)


def parse_document(stored_value):
    """Return the keys and values of `stored_value` as nested dicts and lists, without the application's types."""
    content = read_file_bytes(stored_value) if isinstance(stored_value, StoredFile) else stored_value
    if not isinstance(content, bytes):
        return content
    if content.startswith(b"PAR1"):
        table = pyarrow.parquet.read_table(io.BytesIO(content))
        attributes = json.loads(table.schema.metadata.get(b"PANDAS_ATTRS", b"{}"))
        # pandas reads a categorical column that has no values as untyped.
        types = {field.name: str(field.type) for field in table.schema if table[field.name].null_count < len(table)}
        return {"attributes": attributes, "types": types, "columns": table.to_pydict()}
    if content.startswith(b"PK"):
        return {
            name: json.loads(array.tobytes()) if name == "header" else [array.dtype.str, array.shape, array.tobytes()]
            for name, array in np.load(io.BytesIO(content)).items()
        }
    header, _, archive = content.partition(b"\n")
    return {"header": json.loads(header), "archive": parse_document(archive)} if archive else json.loads(header)


def iter_differences(expected, actual, path):
    if expected == actual:
        return
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected.keys() ^ actual.keys():
            yield f"{path}.{key}: {'dropped' if key in expected else 'added'}"
        for key in expected.keys() & actual.keys():
            yield from iter_differences(expected[key], actual[key], f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for expected_item, actual_item in zip(expected, actual, strict=True):
            yield from iter_differences(expected_item, actual_item, f"{path}[]")
    else:
        yield f"{path}: {expected!r:.60} became {actual!r:.60}"


@transaction.atomic
def find_round_trip_differences():
    """Return the labels of the fields that hold a document, and the keys and values that a round trip changes."""
    labels, differences = set(), set()
    for label, document_type, stored_value in iter_documents():
        labels.add(label)
        encoded = round_trip(document_type, stored_value)
        differences.update(iter_differences(parse_document(stored_value), parse_document(encoded), label))
    transaction.set_rollback(True)
    return sorted(labels), sorted(differences)
