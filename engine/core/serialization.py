"""Conversion between dataclasses and what is stored.

Each field of a stored dataclass pins its key, as in `share: Annotated[float, Key("share")]`, so renaming a field
changes nothing that is stored. The default of the field with the key "format" is the newest format that can be read.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeAliasType, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from engine.messages import InputError

_FORMAT_KEY = "format"


class StoredFormatError(InputError):
    """Stored data has a newer format, an unknown key or an invalid value."""


class StoredField(NamedTuple):
    """A field of a stored dataclass. `default` is `dataclasses.MISSING` unless it is a constant."""

    name: str
    annotation: Any
    default: Any


def _cache_by_type[T](function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Apply `functools.cache` with a signature that accepts classes, which mypy does not consider hashable."""
    return cache(function)


def Key(key: str) -> Any:
    """Return the `Annotated` metadata that stores a field under `key`."""
    return Field(alias=key)


def to_json(value: Any, document_type: Any = None) -> Any:
    """Return `value` as plain JSON values, with NaN as null. `document_type` defaults to the type of `value`."""
    if document_type is None and isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if document_type is None and isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return json.loads(to_json_bytes(value, document_type))


def to_json_bytes(value: Any, document_type: Any = None) -> bytes:
    """Return `value` as UTF-8 JSON. A container needs its `document_type`, such as `list[Message]`."""
    if document_type is None and isinstance(value, dict | list | tuple):
        raise TypeError(f"document_type is required to serialize a {type(value).__name__}.")
    return _build_adapter(document_type or type(value)).dump_json((value,), by_alias=True)[1:-1]


def from_json[T](document_type: type[T], data: Any) -> T:
    """Decode `data`, or raise `StoredFormatError` if it is not a `document_type` that this release can read."""
    adapter = _build_adapter(document_type)
    for stored_class, item in _iter_objects(document_type, data, _has_format_number):
        if (field := get_stored_fields(stored_class).get(_FORMAT_KEY)) and _FORMAT_KEY in item:
            check_format(item[_FORMAT_KEY], field.default)
    try:
        return adapter.validate_python((data,))[0]
    except ValidationError as error:
        # pydantic reports errors for every member of a union, so its list cannot tell which key is unknown.
        for stored_class, item in _iter_objects(document_type, data, lambda _: True):
            check_keys(item, get_stored_fields(stored_class))
        for details in error.errors():
            if isinstance(cause := details.get("ctx", {}).get("error"), StoredFormatError):
                raise cause from None
        location = ".".join(map(str, error.errors()[0]["loc"][1:2])) or "/"
        raise StoredFormatError("core.invalid_document", key=location) from error


def check_format(format_number: Any, newest_format: int) -> None:
    """Raise `StoredFormatError` unless `format_number` is an integer up to `newest_format`."""
    if not isinstance(format_number, int):
        raise StoredFormatError("core.invalid_document", key=_FORMAT_KEY)
    if format_number > newest_format:
        raise StoredFormatError("core.newer_format", format=format_number)


def check_keys(keys: Collection[str], known_keys: Collection[str]) -> None:
    """Raise `StoredFormatError` for the first of `keys` that is not in `known_keys`."""
    for key in keys:
        if key not in known_keys:
            raise StoredFormatError("core.unknown_key", key=key)


@_cache_by_type
def get_stored_fields(stored_class: Any) -> dict[str, StoredField]:
    """Return the fields of a dataclass by key. Raise `TypeError` if a key is not pinned or is used twice."""
    annotations = get_type_hints(stored_class, include_extras=True)
    stored_fields = {}
    for field in fields(stored_class):
        annotation, *metadata = get_args(annotations[field.name]) or [None]
        keys = [item.alias for item in metadata if isinstance(item, FieldInfo) and item.alias]
        if len(keys) != 1 or keys[0] in stored_fields:
            raise TypeError(f'{stored_class.__name__}.{field.name} needs its own key: Annotated[..., Key("...")].')
        stored_fields[keys[0]] = StoredField(field.name, annotation, field.default)
    return stored_fields


def get_values_by_key(instance: Any) -> dict[str, Any]:
    """Return the field values of a dataclass instance by key, without encoding them."""
    return {key: getattr(instance, field.name) for key, field in get_stored_fields(instance.__class__).items()}


def to_field_arguments(stored_class: Any, values_by_key: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values_by_key` as keyword arguments for `stored_class` or for `dataclasses.replace`."""
    stored_fields = get_stored_fields(stored_class)
    check_keys(values_by_key, stored_fields)
    return {stored_fields[key].name: value for key, value in values_by_key.items()}


@_cache_by_type
def find_stored_classes(annotation: Any) -> frozenset[Any]:
    """Return the dataclasses at any depth of `annotation`. Raise `TypeError` if one has a field with no key."""
    stored_classes, pending = set(), [annotation]
    while pending:
        current = _resolve_alias(pending.pop())
        if not _is_stored_class(current):
            pending += get_args(current)
        elif current not in stored_classes:
            stored_classes.add(current)
            pending += [field.annotation for field in get_stored_fields(current).values()]
    return frozenset(stored_classes)


@_cache_by_type
def _build_adapter(document_type: Any) -> TypeAdapter[Any]:
    """Return an adapter for `tuple[document_type]`. Raise `TypeError` if a field has no pinned key."""
    find_stored_classes(document_type)
    # pydantic refuses a config for a bare dataclass, but applies it to the dataclasses inside a container.
    return TypeAdapter(tuple[document_type], config=ConfigDict(extra="forbid"))


def _resolve_alias(annotation: Any) -> Any:
    return _resolve_alias(annotation.__value__) if isinstance(annotation, TypeAliasType) else annotation


def _is_stored_class(annotation: Any) -> bool:
    """Return True for a dataclass, unless it has its own pydantic schema and so encodes itself, as `Tree` does."""
    return is_dataclass(annotation) and not hasattr(annotation, "__get_pydantic_core_schema__")


@_cache_by_type
def _has_format_number(annotation: Any) -> bool:
    """Return True if a dataclass at any depth of `annotation` has a format number."""
    return any(_FORMAT_KEY in get_stored_fields(stored_class) for stored_class in find_stored_classes(annotation))


def _iter_objects(annotation: Any, data: Any, should_visit: Callable[[Any], bool]) -> Iterator[tuple[Any, Any]]:
    """Yield (dataclass, JSON object) pairs of `data`, outermost first, within annotations that `should_visit`."""
    annotation = _resolve_alias(annotation)
    if not isinstance(data, dict | list) or not should_visit(annotation):
        return
    origin, arguments = get_origin(annotation), get_args(annotation)
    children: list[tuple[Any, Any]] = []
    if _is_stored_class(annotation) and isinstance(data, dict):
        yield annotation, data
        children = [(field.annotation, data.get(key)) for key, field in get_stored_fields(annotation).items()]
    elif origin is UnionType:
        children = [(member, data) for member in arguments if _has_matching_tag(member, data)][:1]
    elif origin is list and isinstance(data, list):
        children = [(arguments[0], item) for item in data]
    elif origin is dict and isinstance(data, dict):
        children = [(arguments[1], item) for item in data.values()]
    for child_annotation, child in children:
        yield from _iter_objects(child_annotation, child, should_visit)


def _has_matching_tag(member: Any, data: Any) -> bool:
    """Return True if `data` has the value of each single-valued `Literal` field of the union's `member`."""
    if not (_is_stored_class(member) and isinstance(data, dict)):
        return bool(find_stored_classes(member))
    return all(
        data.get(key) == field.default
        for key, field in get_stored_fields(member).items()
        if get_origin(field.annotation) is Literal and len(get_args(field.annotation)) == 1
    )
