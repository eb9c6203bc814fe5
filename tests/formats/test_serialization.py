import io
import json
import re
from dataclasses import dataclass, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeAliasType, get_args, get_origin

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.core.serialization import Key, StoredFormatError, find_stored_classes, from_json, get_stored_fields, to_json
from engine.messages import Message, build_message
from engine.studies.results import StudyModel
from engine.tables.steps import PreparationStep
from engine.trees.tree import Tree
from tests.formats.schemas import DOCUMENT_TYPES, build_archives, fit_tree

NAMES_BY_TYPE = {document_type: name for name, document_type in sorted(DOCUMENT_TYPES.items())}
for_each_document_type = pytest.mark.parametrize("document_type", NAMES_BY_TYPE, ids=NAMES_BY_TYPE.values())
few_examples = settings(max_examples=10, suppress_health_check=list(HealthCheck))


@cache
def build_strategy(annotation):
    """Return a Hypothesis strategy for values of the stored type `annotation`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return build_strategy(annotation.__value__)
    if annotation is Tree:
        return st.just(fit_tree())
    if is_dataclass(annotation):
        strategies = {
            field.name: st.just(field.default) if key == "format" else build_strategy(field.annotation)
            for key, field in get_stored_fields(annotation).items()
        }
        return st.builds(annotation, **strategies)
    if origin is UnionType:
        return st.one_of(*map(build_strategy, arguments))
    if origin is list:
        return st.lists(build_strategy(arguments[0]), min_size=1, max_size=2)
    if origin is dict:
        return st.dictionaries(*map(build_strategy, arguments), max_size=2)
    if ... in arguments:
        return build_strategy(list[arguments[0]]).map(tuple)
    if origin is tuple:
        return st.tuples(*map(build_strategy, arguments))
    if origin is Literal:
        return st.sampled_from(arguments)
    if annotation is Any:
        return build_strategy(int | str | None)
    if annotation is float:
        return st.floats(allow_nan=False, allow_infinity=False)
    return st.sampled_from(annotation) if issubclass(annotation, Enum) else st.from_type(annotation)


def iter_json_objects(value, data):
    """Yield each object in `data` that encodes a dataclass of `value`."""
    if isinstance(value, Tree):
        yield from [data, *data["attributes"]]
    elif is_dataclass(value):
        yield data
        for key, field in get_stored_fields(type(value)).items():
            yield from iter_json_objects(getattr(value, field.name), data[key])
    elif isinstance(value, list):
        for item, item_data in zip(value, data, strict=True):
            yield from iter_json_objects(item, item_data)


def capture_error(read, *arguments):
    """Return the message of the `StoredFormatError` that `read(*arguments)` must raise."""
    with pytest.raises(StoredFormatError) as exception_info:
        read(*arguments)
    return exception_info.value.message


@for_each_document_type
@few_examples
@given(st.data())
def test_document_round_trips(document_type, data):
    document = data.draw(build_strategy(document_type))
    assert from_json(document_type, json.loads(json.dumps(to_json(document, document_type)))) == document


@for_each_document_type
@few_examples
@given(st.data())
def test_unknown_key_and_newer_format_are_refused_at_any_depth(document_type, data):
    document = data.draw(build_strategy(document_type))
    encoded = to_json(document, document_type)
    for item in list(iter_json_objects(document, encoded)):
        item["added_later"] = 1
        assert capture_error(from_json, document_type, encoded) == build_message("core.unknown_key", key="added_later")
        if "format" in item:
            item["format"] += 1
            message = capture_error(from_json, document_type, encoded)
            assert message == build_message("core.newer_format", format=item["format"])
            item["format"] -= 1
        del item["added_later"]


def test_newer_format_is_refused_even_if_its_keys_are_known():
    for stored_class in {item for root in NAMES_BY_TYPE for item in find_stored_classes(root)}:
        if "format" in get_stored_fields(stored_class):
            message = capture_error(from_json, stored_class, {"format": 99})
            assert message == build_message("core.newer_format", format=99)


def test_missing_or_invalid_value_names_its_key():
    assert capture_error(from_json, Message, {}) == build_message("core.invalid_document", key="code")
    assert capture_error(from_json, StudyModel, {"outcome": 1}) == build_message("core.invalid_document", key="outcome")
    assert capture_error(from_json, list[PreparationStep], [{"step": "smooth"}]).code == "core.invalid_document"


def build_modified_archive(content, header_changes=None, **added_arrays):
    arrays = dict(np.load(io.BytesIO(content))) | added_arrays
    if header_changes:
        header = json.loads(arrays["header"].tobytes()) | header_changes
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["forest", "transcript", "places"])
def test_archive_with_unknown_array_is_refused(name):
    content, read = build_archives()[name]
    message = capture_error(read, build_modified_archive(content, later=np.zeros(1)))
    assert message == build_message("core.unknown_key", key="later")


@pytest.mark.parametrize(
    ("name", "newer_header"), [("forest", {"format": 2}), ("transcript", {"outline": {"format": 2}})]
)
def test_archive_with_unknown_header_key_or_newer_format_is_refused(name, newer_header):
    content, read = build_archives()[name]
    message = capture_error(read, build_modified_archive(content, {"later": 1}))
    assert message == build_message("core.unknown_key", key="later")
    message = capture_error(read, build_modified_archive(content, newer_header))
    assert message == build_message("core.newer_format", format=2)


@dataclass(frozen=True)
class RenamedDocument:
    new_name: Annotated[int, Key("old_name")]


@dataclass(frozen=True)
class UnpinnedDocument:
    count: int


@dataclass(frozen=True)
class OuterDocument:
    items: Annotated[list[UnpinnedDocument] | None, Key("items")] = None


@dataclass(frozen=True)
class DuplicateKeyDocument:
    first: Annotated[int, Key("count")]
    count: Annotated[int, Key("count")]


def test_field_is_stored_under_its_key_and_not_its_name():
    assert to_json(RenamedDocument(1)) == {"old_name": 1}
    assert to_json({"arguments": [RenamedDocument(1)]}) == {"arguments": [{"old_name": 1}]}
    assert from_json(RenamedDocument, {"old_name": 1}) == RenamedDocument(1)
    message = capture_error(from_json, RenamedDocument, {"new_name": 1})
    assert message == build_message("core.unknown_key", key="new_name")


@pytest.mark.parametrize("document", [UnpinnedDocument(1), OuterDocument(), DuplicateKeyDocument(1, 2)])
def test_field_without_its_own_key_is_refused(document):
    with pytest.raises(TypeError, match="count needs its own key"):
        to_json(document)
    with pytest.raises(TypeError, match="count needs its own key"):
        from_json(type(document), {})


def test_message_parameters_hold_messages_but_no_other_dataclass():
    nested = to_json(build_message("outer", items=[build_message("inner", value=float("nan"))]))
    assert nested == {"code": "outer", "params": {"items": [{"code": "inner", "params": {"value": None}}]}}
    with pytest.raises(ValueError, match="must be a JSON value or a Message"):
        to_json(build_message("outer", item=RenamedDocument(1)))


def test_steps_file_in_the_manual_is_accepted():
    manual = (Path(__file__).parents[2] / "docs" / "records.md").read_text(encoding="utf-8")
    steps = json.loads(re.search(r"`--steps FILE`.*?```json(.*?)```", manual, re.DOTALL)[1])
    decoded = to_json(from_json(list[PreparationStep], steps))
    assert all(step.items() <= full_step.items() for step, full_step in zip(steps, decoded, strict=True))
