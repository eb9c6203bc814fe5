"""Copy each spreadsheet to `documents.Download` with the same id. Its file or its study owns its job."""

from typing import Any

from django.db import migrations


def move_spreadsheets(apps: Any, schema_editor: Any) -> None:
    jobs, languages = apps.get_model("jobs", "Job").objects, {}
    parts = apps.get_model("jobs", "Part").objects.filter(task_name="retention.students.downloads.write_spreadsheet")
    for part in parts:
        part.task_name = "students.write_spreadsheet"
        languages[part.job_id] = part.arguments.pop("language")
        part.save(update_fields=["task_name", "arguments"])
        # This also finds the owner of an expired spreadsheet of an uploaded file.
        if part.arguments["roster"] not in ("past", "current"):
            jobs.filter(pk=part.job_id).update(owner_id=part.arguments["roster"])
    # A spreadsheet was always created with a job, and never outlived it.
    for row in apps.get_model("students", "Spreadsheet").objects.exclude(job=None):
        apps.get_model("documents", "Download").objects.create(
            id=row.pk,
            created_at=row.created_at,
            programme_id=row.job.programme_id,
            job_id=row.job_id,
            kind="student_list",
            name=row.name,
            extension="xlsx",
            language=languages[row.job_id],
            file_id=row.file_id,
        )
        jobs.filter(pk=row.job_id).update(owner_id=row.source_id or row.study_id)


class Migration(migrations.Migration):
    dependencies = [("students", "0001_initial"), ("documents", "0004_remove_download_about")]

    operations = [migrations.RunPython(move_spreadsheets, migrations.RunPython.noop)]
