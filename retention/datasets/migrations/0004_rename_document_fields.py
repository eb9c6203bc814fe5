"""Renames model fields only: the columns keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0003_delete_download")]

    operations = [
        migrations.AlterField("dataset", "recipe_json", models.JSONField(db_column="recipe_json", default=dict)),
        migrations.RenameField("dataset", "recipe_json", "recipe"),
        migrations.AlterField("dataset", "origin_json", models.JSONField(db_column="origin_json", null=True)),
        migrations.RenameField("dataset", "origin_json", "origin"),
        migrations.AlterField("description", "source_json", models.JSONField(db_column="source_json", default=dict)),
        migrations.RenameField("description", "source_json", "source"),
        migrations.AlterField(
            "description", "prepared_json", models.JSONField(db_column="prepared_json", default=dict)
        ),
        migrations.RenameField("description", "prepared_json", "prepared"),
        migrations.AlterField("description", "codebook_json", models.JSONField(db_column="codebook_json", null=True)),
        migrations.RenameField("description", "codebook_json", "codebook"),
        migrations.AlterField("upload", "options_json", models.JSONField(db_column="options_json", default=dict)),
        migrations.RenameField("upload", "options_json", "options"),
        migrations.AlterField("upload", "report_json", models.JSONField(db_column="report_json", null=True)),
        migrations.RenameField("upload", "report_json", "report"),
        migrations.AlterField("upload", "error_json", models.JSONField(db_column="error_json", null=True)),
        migrations.RenameField("upload", "error_json", "error"),
    ]
