"""Renames fields, and gives the columns of `UploadedTable` the names of its fields."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0004_rename_document_fields")]

    operations = [
        migrations.AlterField("upload", "options", models.JSONField(default=dict)),
        migrations.AlterField("upload", "report", models.JSONField(null=True)),
        migrations.AlterField("upload", "error", models.JSONField(null=True)),
        migrations.RenameField("dataset", "rows", "row_count"),
        migrations.RenameField("dataset", "current", "current_table"),
        migrations.RenameField("dataset", "previous", "previous_version"),
        migrations.RenameField("description", "prepared", "preparation"),
        migrations.AlterField(
            "dataset",
            "previous_version",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="next_versions",
                to="datasets.dataset",
            ),
        ),
    ]
