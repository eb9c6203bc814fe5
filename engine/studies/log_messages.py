"""Build the messages of a study's job log."""

from collections.abc import Iterable

from engine.messages import Message, ProgressCallback, build_message
from engine.studies.design import StudyDesign
from engine.studies.settings import is_excluded_as_leak


def build_design_log_messages(design: StudyDesign) -> list[Message]:
    """Return the opening log messages: the study's size, notes, excluded leaks and search method."""
    log_messages = [
        build_message("studies.designed", rows=len(design.table), attributes=len(design.attributes)),
        *design.notes,
    ]
    leak_columns = [exclusion.column for exclusion in design.excluded_columns if is_excluded_as_leak(exclusion)]
    if leak_columns:
        log_messages.append(build_message("studies.leaks_left_out", columns=leak_columns))
    if design.search:
        log_messages.append(build_message("studies.searching", method=design.search.method, checks=len(design.folds)))
    return log_messages


def build_part_log_message(design: StudyDesign, part_index: int, selected_attributes: list[str] | None) -> Message:
    """Return the log message for a fitted part. `selected_attributes` is None if there was no search."""
    row_count = len(design.training_sets[part_index])
    if part_index == 0:
        log_message = build_message("studies.tree_grown", rows=row_count)
    elif part_index <= len(design.folds):
        log_message = build_message("studies.check_grown", number=part_index, checks=len(design.folds), rows=row_count)
    else:
        log_message = build_message("studies.earlier_grown", rows=row_count)
    if selected_attributes is None:
        return log_message
    attribute_labels = _get_column_labels(design, selected_attributes)
    return build_message("studies.part_chose", done=log_message, attributes=attribute_labels)


def wrap_search_progress(design: StudyDesign, part_index: int, progress: ProgressCallback) -> ProgressCallback:
    """Return a callback for an attribute search that forwards to `progress`, with columns replaced by labels.

    Only part 0, the search on all rows, logs its best subset so far: the folds' messages would interleave with it.
    """

    def report_progress(fraction: float, log_message: Message | None) -> None:
        if log_message and "attributes" in log_message.params:
            attribute_labels = _get_column_labels(design, log_message.params["attributes"])
            log_message = Message(log_message.code, log_message.params | {"attributes": attribute_labels})
        progress(fraction, None if part_index else log_message)

    return report_progress


def _get_column_labels(design: StudyDesign, columns: Iterable[str]) -> list[Message | str]:
    labels_by_column = {label.column: label.name for label in design.labels}
    return [labels_by_column.get(column, column) for column in columns]
