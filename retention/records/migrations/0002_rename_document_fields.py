"""Renames model fields only: the columns keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("records", "0001_initial")]

    operations = [
        migrations.AlterField("exports", "stored_mapping", models.JSONField(db_column="stored_mapping", default=dict)),
        migrations.RenameField("exports", "stored_mapping", "mapping"),
        migrations.AlterField("exports", "stored_check", models.JSONField(db_column="stored_check", null=True)),
        migrations.RenameField("exports", "stored_check", "data_check"),
        migrations.AlterField(
            "exports", "stored_questions", models.JSONField(db_column="stored_questions", default=list)
        ),
        migrations.RenameField("exports", "stored_questions", "asked_questions"),
        migrations.AlterField(
            "exportfile", "stored_options", models.JSONField(db_column="stored_options", default=dict)
        ),
        migrations.RenameField("exportfile", "stored_options", "options"),
        migrations.AlterField("exportfile", "stored_report", models.JSONField(db_column="stored_report", null=True)),
        migrations.RenameField("exportfile", "stored_report", "report"),
        migrations.AlterField("exportfile", "stored_error", models.JSONField(db_column="stored_error", null=True)),
        migrations.RenameField("exportfile", "stored_error", "error"),
    ]
