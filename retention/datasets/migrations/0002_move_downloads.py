"""Copy each download to `documents.Download` with the same id, and make its dataset the owner of its job."""

from typing import Any

from django.db import migrations


def move_downloads(apps: Any, schema_editor: Any) -> None:
    parts = apps.get_model("jobs", "Part").objects.filter(task_name="retention.datasets.downloads.write_download")
    parts.update(task_name="datasets.write_download")
    # A download was always created and deleted together with its job.
    for row in apps.get_model("datasets", "Download").objects.exclude(job=None):
        apps.get_model("documents", "Download").objects.create(
            id=row.pk,
            created_at=row.created_at,
            programme_id=row.job.programme_id,
            job_id=row.job_id,
            kind="dataset",
            extension=row.extension,
            language=row.language,
            file_id=row.file_id,
        )
        apps.get_model("jobs", "Job").objects.filter(pk=row.job_id).update(owner_id=row.dataset_id)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_initial"), ("documents", "0004_remove_download_about")]

    operations = [migrations.RunPython(move_downloads, migrations.RunPython.noop)]
