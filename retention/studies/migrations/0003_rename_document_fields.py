"""Renames model fields only: the columns keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("studies", "0002_rename_study_fields")]

    operations = [
        migrations.AlterField("study", "summary", models.JSONField(db_column="summary", null=True)),
        migrations.RenameField("study", "summary", "headline"),
    ]
