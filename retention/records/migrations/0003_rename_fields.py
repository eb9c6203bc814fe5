"""Renames fields, and gives the columns of `UploadedTable` the names of its fields."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("records", "0002_rename_document_fields")]

    operations = [
        migrations.AlterField("exportfile", "options", models.JSONField(default=dict)),
        migrations.AlterField("exportfile", "report", models.JSONField(null=True)),
        migrations.AlterField("exportfile", "error", models.JSONField(null=True)),
        migrations.RenameField("exports", "confirmed", "confirmed_step"),
        migrations.RenameField("exports", "problem", "error"),
    ]
