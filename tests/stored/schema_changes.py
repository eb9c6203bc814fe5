"""Declares what each migration does to stored fields, and compares two backups under those declarations."""

import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class FieldChange:
    """The effect of `migration`, written "app.0002_name", on one field, written "app.Model.column".

    `source` is None for an added field and `target` is None for a removed one. `convert` takes the source value and the
    original row, and returns the expected value. If `target` is in another model, `foreign_key` is the column of the
    migrated row that refers to the target's row.
    """

    migration: str
    source: str | None
    target: str | None
    convert: Callable = lambda value, row: value
    foreign_key: str | None = None


@dataclass(frozen=True)
class ModelChange:
    """`migration` moves every row of the model `source`, written "app.Model", to `target`, with the same columns."""

    migration: str
    source: str
    target: str

    def convert_label(self, field):
        model, _, column = field.rpartition(".")
        return f"{self.target}.{column}" if model == self.source else field


TASK_NAMES = {
    "retention.advising.report.backtest_document": "advising.write_backtest_pdf",
    "retention.advising.training.backtest_adviser": "advising.backtest",
    "retention.advising.training.train_adviser": "advising.train",
    "retention.comparisons.work.merge": "comparisons.merge_parts",
    "retention.comparisons.work.plan": "comparisons.plan",
    "retention.comparisons.work.try_one": "comparisons.evaluate_method",
    "retention.datasets.downloads.write_download": "datasets.write_download",
    "retention.datasets.editing.build_dataset": "datasets.build",
    "retention.records.example.load_example": "records.load_example",
    "retention.records.work.answer": "records.answer",
    "retention.records.work.examine": "records.examine",
    "retention.reports.work.build_programme_report": "reports.write_programme_pdf",
    "retention.reports.work.build_study_report": "reports.write_study_pdf",
    "retention.students.downloads.write_spreadsheet": "students.write_spreadsheet",
    "retention.students.files.classify_file": "students.classify_file",
    "retention.studies.work.fit_part": "studies.fit_part",
    "retention.studies.work.merge_parts": "studies.merge_parts",
    "retention.studies.work.run_study": "studies.run",
}


def convert_task_path(path, part):
    """Return the task name for the function `path`, or for a PDF's builder. An unknown path is returned unchanged."""
    return TASK_NAMES.get(part["arguments"].get("build", path), path)


def convert_task_arguments(arguments, part):
    pk, builder_arguments = arguments.get("pk"), arguments.get("arguments")
    match convert_task_path(part["function"], part):
        case "advising.write_backtest_pdf":
            return {"pk": pk, "adviser": builder_arguments["pk"]}
        case "reports.write_programme_pdf":
            return {"pk": pk, "programme": builder_arguments["pk"], "studies": builder_arguments["studies"]}
        case "reports.write_study_pdf":
            return {"pk": pk, "study": builder_arguments["pk"]}
        case "students.write_spreadsheet":
            return {key: value for key, value in arguments.items() if key != "language"}
        case "records.answer":
            return {"with_studies": True} | arguments
        case "records.examine":
            return {"is_trusted": False} | arguments
    return arguments


PART_FIELDS_MIGRATION, TASK_MIGRATION = "jobs.0002_rename_part_fields_add_owner", "jobs.0003_set_task_names_and_owners"
PDF_MODEL_MIGRATION, PDF_JOBS_MIGRATION = "documents.0002_rename_pdf_to_download", "documents.0003_convert_pdf_jobs"
DOWNLOAD_MIGRATION, SPREADSHEET_MIGRATION = "datasets.0002_move_downloads", "students.0002_move_spreadsheets"
JOB_CHANGES = [
    FieldChange(PART_FIELDS_MIGRATION, "jobs.Part.position", "jobs.Part.branch_index"),
    FieldChange(PART_FIELDS_MIGRATION, "jobs.Part.claim", "jobs.Part.claim_token"),
    FieldChange(PART_FIELDS_MIGRATION, "jobs.Part.attempts", "jobs.Part.attempt_count"),
    FieldChange(PART_FIELDS_MIGRATION, "jobs.Part.share", "jobs.Part.fraction_complete"),
    FieldChange(PART_FIELDS_MIGRATION, "jobs.Part.pulse_at", "jobs.Part.heartbeat_at"),
    FieldChange(PART_FIELDS_MIGRATION, None, "jobs.Job.owner_id"),
    FieldChange(TASK_MIGRATION, "jobs.Part.function", "jobs.Part.task_name", convert_task_path),
    FieldChange(TASK_MIGRATION, "jobs.Part.arguments", "jobs.Part.arguments", convert_task_arguments),
    ModelChange(PDF_MODEL_MIGRATION, "documents.Pdf", "documents.Download"),
    *(
        FieldChange(PDF_MODEL_MIGRATION, None, f"documents.Download.{column}")
        for column in ("kind", "extension", "language")
    ),
    FieldChange(
        PDF_JOBS_MIGRATION,
        "documents.Download.filename",
        "documents.Download.name",
        lambda name, row: name.removesuffix(".pdf"),
    ),
    FieldChange(PDF_JOBS_MIGRATION, "documents.Download.about", "jobs.Job.owner_id", foreign_key="job_id"),
    FieldChange(DOWNLOAD_MIGRATION, "datasets.Download.dataset_id", "jobs.Job.owner_id", foreign_key="job_id"),
    ModelChange(DOWNLOAD_MIGRATION, "datasets.Download", "documents.Download"),
    FieldChange(
        SPREADSHEET_MIGRATION,
        "students.Spreadsheet.source_id",
        "jobs.Job.owner_id",
        lambda source_id, row: source_id or row["study_id"],
        foreign_key="job_id",
    ),
    FieldChange(SPREADSHEET_MIGRATION, "students.Spreadsheet.study_id", None),
    ModelChange(SPREADSHEET_MIGRATION, "students.Spreadsheet", "documents.Download"),
]
TOKEN_MIGRATION, STUDY_MIGRATION = "api.0002_rename_token_fields", "studies.0002_rename_study_fields"
RENAMED_FIELDS = [
    FieldChange(TOKEN_MIGRATION, "api.Token.ending", "api.Token.secret_suffix"),
    FieldChange(TOKEN_MIGRATION, "api.Token.used_on", "api.Token.last_used_on"),
    FieldChange(
        "programmes.0002_rename_accessentry_fields", "programmes.AccessEntry.who", "programmes.AccessEntry.actor"
    ),
    FieldChange(STUDY_MIGRATION, "studies.Study.sensitive", "studies.Study.sensitive_columns"),
    FieldChange(STUDY_MIGRATION, "studies.Study.current_id", "studies.Study.current_students_id"),
    FieldChange(STUDY_MIGRATION, "studies.Study.held_out_id", "studies.Study.held_out_predictions_id"),
]


def add_renamed_columns(source, row):
    if not source.get("join"):
        return source
    renames = [notice["params"] for notice in source["join"]["notices"] if notice["code"] == "tables.in_both_files"]
    renamed_columns = {rename["header"]: rename["name"] for rename in renames}
    return source | {"join": source["join"] | {"renamed_columns": renamed_columns}}


DATASET_MIGRATION, EXPORTS_MIGRATION = "datasets.0005_rename_fields", "records.0003_rename_fields"
UPLOAD_CHANGES = [
    FieldChange(DATASET_MIGRATION, "datasets.Dataset.rows", "datasets.Dataset.row_count"),
    FieldChange(DATASET_MIGRATION, "datasets.Dataset.current_id", "datasets.Dataset.current_table_id"),
    FieldChange(DATASET_MIGRATION, "datasets.Dataset.previous_id", "datasets.Dataset.previous_version_id"),
    FieldChange(DATASET_MIGRATION, "datasets.Description.prepared", "datasets.Description.preparation"),
    FieldChange(
        "datasets.0006_store_renamed_columns",
        "datasets.Description.source",
        "datasets.Description.source",
        add_renamed_columns,
    ),
    FieldChange(EXPORTS_MIGRATION, "records.Exports.confirmed", "records.Exports.confirmed_step"),
    FieldChange(EXPORTS_MIGRATION, "records.Exports.problem", "records.Exports.error"),
    FieldChange(
        "students.0004_rename_fields", "students.StudentFile.places_id", "students.StudentFile.leaf_assignments_id"
    ),
]
DATASET_DOCUMENTS_MIGRATION, RECORD_DOCUMENTS_MIGRATION = (
    "datasets.0004_rename_document_fields",
    "records.0002_rename_document_fields",
)
DOCUMENT_FIELDS = [
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Dataset.recipe_json", "datasets.Dataset.recipe"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Dataset.origin_json", "datasets.Dataset.origin"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Description.source_json", "datasets.Description.source"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Description.prepared_json", "datasets.Description.prepared"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Description.codebook_json", "datasets.Description.codebook"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Upload.options_json", "datasets.Upload.options"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Upload.report_json", "datasets.Upload.report"),
    FieldChange(DATASET_DOCUMENTS_MIGRATION, "datasets.Upload.error_json", "datasets.Upload.error"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.Exports.stored_mapping", "records.Exports.mapping"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.Exports.stored_check", "records.Exports.data_check"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.Exports.stored_questions", "records.Exports.asked_questions"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.ExportFile.stored_options", "records.ExportFile.options"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.ExportFile.stored_report", "records.ExportFile.report"),
    FieldChange(RECORD_DOCUMENTS_MIGRATION, "records.ExportFile.stored_error", "records.ExportFile.error"),
    FieldChange("studies.0003_rename_document_fields", "studies.Study.summary", "studies.Study.headline"),
    FieldChange(
        "comparisons.0002_rename_document_fields", "comparisons.Comparison.summary", "comparisons.Comparison.result"
    ),
]

# In migration order. Any difference that is not declared here fails the test.
FIELD_CHANGES = [*JOB_CHANGES, *RENAMED_FIELDS, *DOCUMENT_FIELDS, *UPLOAD_CHANGES]


@dataclass(frozen=True)
class BackupContents:
    """A parsed backup. `fields` holds "app.Model.column" labels. `tables` maps a model label and a pk to a row."""

    migrations: set
    fields: set
    tables: dict


def read_backup(path):
    with gzip.open(path) as file:
        header, *lines = map(json.loads, file)
    backup = BackupContents({".".join(migration) for migration in header["migrations"]}, set(), {})
    for line in lines:
        if isinstance(line, dict):
            columns, table = line["fields"], backup.tables.setdefault(line["model"], {})
            backup.fields.update(f"{line['model']}.{column}" for column in columns)
        else:
            row = dict(zip(columns, line, strict=True))
            table[row.get("id", line[0])] = row
    return backup


def find_field_differences(original_backup, migrated_backup, changes=FIELD_CHANGES):
    """Return each undeclared difference between `original_backup` and `migrated_backup`."""
    changes = [change for change in changes if change.migration not in original_backup.migrations]
    expected_fields = set(original_backup.fields)
    target_models = {model: model for model in original_backup.tables}
    for change in changes:
        if isinstance(change, ModelChange):
            expected_fields = set(map(change.convert_label, expected_fields))
            target_models |= {model: change.target for model, name in target_models.items() if name == change.source}
        else:
            expected_fields = (expected_fields - {change.source}) | ({change.target} - {None})
    if expected_fields != migrated_backup.fields:
        return [f"{field}: added or removed" for field in sorted(expected_fields ^ migrated_backup.fields)]

    differences = []
    for model, table in original_backup.tables.items():
        target = target_models[model]
        expected_pks = {
            pk for source, rows in original_backup.tables.items() if target_models[source] == target for pk in rows
        }
        if expected_pks != migrated_backup.tables.get(target, {}).keys():
            differences.append(f"{model}: rows added or removed")
            continue
        for pk, row in table.items():
            for column, value in row.items():
                field, expected, migrated_row = f"{model}.{column}", value, migrated_backup.tables[target][pk]
                for change in changes:
                    if field and isinstance(change, ModelChange):
                        field = change.convert_label(field)
                    elif field and change.source == field:
                        field, expected = change.target, change.convert(expected, row)
                        if change.foreign_key:
                            target_table = migrated_backup.tables[field.rpartition(".")[0]]
                            migrated_row = target_table[migrated_row[change.foreign_key]]
                if field and (actual := migrated_row[field.rpartition(".")[2]]) != expected:
                    differences.append(f"{field} of row {pk}: expected {expected!r:.80}, got {actual!r:.80}")
    return differences
