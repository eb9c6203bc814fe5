"""Display names for columns and their categories."""

from collections.abc import Iterable

from engine.core import ColumnLabel
from retention.core.messages import format_message


class LabelFormatter:
    """Translates the columns and categories that have a `ColumnLabel`. The user's own names are left unchanged."""

    def __init__(self, labels: Iterable[ColumnLabel] = ()) -> None:
        labels = list(labels)
        self._column_names = {label.column: label.name for label in labels}
        self._value_names = {label.column: {item.value: item.name for item in label.values} for label in labels}

    def format_column(self, column: str) -> str:
        return format_message(self._column_names[column]) if column in self._column_names else column

    def format_value(self, column: str, value: str) -> str:
        name = self._value_names.get(column, {}).get(value)
        return format_message(name) if name else value

    def sort_values(self, column: str, values: Iterable[str]) -> list[str]:
        """Sort `values` in the order of the label of `column`. Unlabelled values come last, in their input order."""
        ranks = {value: index for index, value in enumerate(self._value_names.get(column, {}))}
        return sorted(values, key=lambda value: ranks.get(value, len(ranks)))
