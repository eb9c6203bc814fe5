"""Renames model fields only: the columns keep their names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("comparisons", "0001_initial")]

    operations = [
        migrations.AlterField("comparison", "summary", models.JSONField(db_column="summary", null=True)),
        migrations.RenameField("comparison", "summary", "result"),
    ]
