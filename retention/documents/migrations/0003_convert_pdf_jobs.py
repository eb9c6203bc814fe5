"""Give each PDF job the task that replaces its stored builder path. Move its language and owner."""

from typing import Any

from django.db import migrations

# By builder path: the task name, and the new key of the builder's argument "pk".
TASKS = {
    "retention.advising.report.backtest_document": ("advising.write_backtest_pdf", "adviser"),
    "retention.reports.work.build_programme_report": ("reports.write_programme_pdf", "programme"),
    "retention.reports.work.build_study_report": ("reports.write_study_pdf", "study"),
}


def convert_pdf_jobs(apps: Any, schema_editor: Any) -> None:
    downloads, jobs = apps.get_model("documents", "Download").objects, apps.get_model("jobs", "Job").objects
    for part in apps.get_model("jobs", "Part").objects.filter(task_name="retention.documents.jobs.make_pdf"):
        downloads.filter(pk=part.arguments["pk"]).update(language=part.arguments["language"])
        if part.arguments["build"] not in TASKS:
            continue
        part.task_name, subject_key = TASKS[part.arguments["build"]]
        builder_arguments = part.arguments["arguments"]
        subject_id = builder_arguments.pop("pk")
        part.arguments = {"pk": part.arguments["pk"], subject_key: subject_id, **builder_arguments}
        part.save(update_fields=["task_name", "arguments"])
        # This owner is kept only if the PDF has expired.
        jobs.filter(pk=part.job_id).update(owner_id=subject_id)
    for download in downloads.all():
        downloads.filter(pk=download.pk).update(name=download.name.removesuffix(".pdf"))
        jobs.filter(pk=download.job_id).update(owner_id=download.about)


class Migration(migrations.Migration):
    dependencies = [("documents", "0002_rename_pdf_to_download"), ("jobs", "0003_set_task_names_and_owners")]

    operations = [migrations.RunPython(convert_pdf_jobs, migrations.RunPython.noop)]
