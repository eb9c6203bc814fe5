"""The body of the check job: read an export version's files, propose their mapping and check the data."""

from dataclasses import replace

import pandas as pd

from engine.messages import InputError, build_message
from engine.records import (
    FileKind,
    Mapping,
    MappingProposal,
    build_checkpoint_attributes,
    build_cohort_splits,
    build_data_check,
    build_lookup_steps,
    count_cell_values,
    filter_valid_assignments,
    follow,
    has_same_headers,
    is_incremental_export,
    is_possible_lookup_table,
    propose_and_load_records,
    propose_column_assignments,
    propose_file_kinds,
)
from retention.jobs.context import JobContext
from retention.records.models import LOOKUP_FILE_KIND, ConfirmedStep, ExportFile, Exports, exports_ready
from retention.records.selectors import (
    SourcesByFile,
    read_export_file,
    select_lookup_sources,
    stack_sources_by_kind,
)
from retention.storage.files import delete_unreferenced_files, save_frame

# The roles whose values tell whether a new file extends an older one of its kind or replaces it.
_ROW_KEY_ROLES = {
    FileKind.ACADEMIC: ["student", "term"],
    FileKind.ADMISSION: ["student"],
    FileKind.DEGREES: ["student"],
}


def check_export_version(job_context: JobContext, exports: Exports, is_trusted: bool) -> None:
    """Read and classify the files of `exports`, complete its mapping, and store its data check and histories.

    An `InputError` is stored in `exports.error` for the user to correct, and does not fail the job. With
    `is_trusted`, the proposed mapping counts as confirmed. Send `exports_ready` if the version is ready afterwards.
    """
    files, previous_mapping = list(exports.files.select_related("file")), exports.mapping
    sources_by_file = _read_sources(job_context, files)
    replaced_files = _classify_new_files(sources_by_file, previous_mapping)
    remaining_sources = {file: source for file, source in sources_by_file.items() if file not in replaced_files}
    histories = None
    try:
        histories = _run_data_check(job_context, exports, files, remaining_sources)
    except InputError as error:
        exports.error = error.message
    if is_trusted:
        exports.confirmed_step = ConfirmedStep.MEANINGS
    else:
        exports.confirmed_step = min(exports.confirmed_step, _find_last_valid_step(previous_mapping, exports.mapping))
    with job_context.finish_atomically():
        for file in files:
            if file in replaced_files:
                file.delete()
            else:
                file.save()
        exports.histories = None if histories is None else save_frame(exports.programme, histories)
        exports.save(update_fields=["mapping", "data_check", "error", "confirmed_step", "histories"])
        delete_unreferenced_files(exports.programme)
        if exports.is_ready:
            exports_ready.send(Exports, exports=exports, user=job_context.job.user)


def _read_sources(job_context: JobContext, files: list[ExportFile]) -> SourcesByFile:
    """Return the sources of the readable `files`. Set each file's `samples` and `report` or `error`, unsaved."""
    sources_by_file = {}
    for file_index, file in enumerate(files):
        job_context.report_progress(
            0.5 * file_index / len(files), build_message("records.reading", name=file.file.name)
        )
        try:
            source = sources_by_file[file] = read_export_file(file)
        except InputError:
            file.samples = []
        else:
            file.samples = [
                [header, count_cell_values(source.frame[header]).index[:3].tolist()] for header in source.frame
            ]
    return sources_by_file


def _classify_new_files(sources_by_file: SourcesByFile, mapping: Mapping) -> list[ExportFile]:
    """Set the `kind` of each file that has none yet, and return the carried-over files that they replace."""
    new_files = [file for file in sources_by_file if file.kind is None]
    carried_over_files = [file for file in sources_by_file if file.is_carried_over and file.kind]
    replaced_files = []
    for file, kind in zip(new_files, propose_file_kinds([sources_by_file[file] for file in new_files]), strict=True):
        file.kind = kind or (LOOKUP_FILE_KIND if is_possible_lookup_table(sources_by_file[file]) else "")
        same_header_files = [
            old_file
            for old_file in carried_over_files
            if has_same_headers(sources_by_file[old_file], sources_by_file[file])
        ]
        # A file with a single term of grades can be misclassified, so matching headers override the proposal.
        if same_header_files and file.kind not in [old_file.kind for old_file in same_header_files]:
            file.kind = same_header_files[0].kind
        replaced_files += [
            old_file
            for old_file in carried_over_files
            if old_file.kind == file.kind and _should_replace_file(sources_by_file, file, old_file, mapping)
        ]
    unclassified_files = [file for file in new_files if not file.kind]
    # An academic export is required, so fall back on the unclassified file with the most rows.
    if unclassified_files and all(file.kind != FileKind.ACADEMIC for file in sources_by_file):
        max(unclassified_files, key=lambda file: len(sources_by_file[file].frame)).kind = FileKind.ACADEMIC
    return replaced_files


def _should_replace_file(
    sources_by_file: SourcesByFile, new_file: ExportFile, old_file: ExportFile, mapping: Mapping
) -> bool:
    """Return True if `new_file` supersedes `old_file`, of the same kind, instead of adding to it."""
    if old_file.kind == LOOKUP_FILE_KIND:
        return has_same_headers(sources_by_file[old_file], sources_by_file[new_file])
    kind = FileKind(old_file.kind or "")
    key_headers = [header for role in _ROW_KEY_ROLES.get(kind, []) for header in mapping.get_headers(kind, role)]
    return not is_incremental_export(sources_by_file[old_file], sources_by_file[new_file], key_headers)


def _run_data_check(
    job_context: JobContext, exports: Exports, files: list[ExportFile], sources_by_file: SourcesByFile
) -> pd.DataFrame:
    """Set `exports.mapping` and `exports.data_check`, unsaved, and return the histories with the split columns.

    Raise `InputError` if a used file is unreadable or the records cannot be loaded.
    """
    sources = stack_sources_by_kind(sources_by_file)
    # Assign this before anything can raise, so that the other columns stay proposed if a role is missing.
    mapping = replace(
        exports.mapping,
        columns=propose_column_assignments(sources, filter_valid_assignments(sources, exports.mapping.columns)),
    )
    exports.mapping = mapping
    for file in files:
        if file.error and file.kind != "":
            raise InputError("records.in_file", name=file.file.name, problem=file.error)

    def store_proposal(proposal: MappingProposal) -> None:
        exports.mapping = proposal.mapping
        job_context.report_progress(0.6, build_message("records.checking"))

    records, proposal = propose_and_load_records(sources, mapping, on_proposal=store_proposal)
    cohort_data = follow(records)
    job_context.report_progress(0.8)
    checkpoint_attributes, data_check = build_checkpoint_attributes(cohort_data, 1), build_data_check(cohort_data)
    splits, groups = build_cohort_splits(cohort_data, checkpoint_attributes)
    _, unmatched_lookup_notes = build_lookup_steps(checkpoint_attributes.frame, select_lookup_sources(sources_by_file))
    exports.data_check = replace(
        data_check,
        cohort_splits=splits,
        notes=data_check.notes + unmatched_lookup_notes,
        is_pass_mark_guessed=proposal.is_pass_mark_guessed,
    )
    return pd.concat([cohort_data.histories.students, groups], axis="columns")


def _find_last_valid_step(confirmed_mapping: Mapping, proposed_mapping: Mapping) -> ConfirmedStep:
    """Return the last wizard step for which `proposed_mapping` adds nothing to `confirmed_mapping`."""
    if any(column not in confirmed_mapping.columns for column in proposed_mapping.columns):
        return ConfirmedStep.NOTHING
    if replace(confirmed_mapping, columns=proposed_mapping.columns) != proposed_mapping:
        return ConfirmedStep.COLUMNS
    return ConfirmedStep.MEANINGS
