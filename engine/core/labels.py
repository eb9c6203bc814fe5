"""Translatable labels for derived columns. Columns from a user's file are displayed by their headers."""

from dataclasses import dataclass, field
from typing import Annotated

from engine.core.serialization import Key
from engine.messages import Message


@dataclass(frozen=True)
class ValueLabel:
    """The display `name` of the category `value`."""

    value: Annotated[str, Key("value")]
    name: Annotated[Message, Key("name")]


@dataclass(frozen=True)
class ColumnLabel:
    """The display `name` of the column whose stable key is `column`, and its category labels in display order."""

    column: Annotated[str, Key("column")]
    name: Annotated[Message, Key("name")]
    values: Annotated[list[ValueLabel], Key("values")] = field(default_factory=list)
