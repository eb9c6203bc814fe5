"""Adds `renamed_columns` to the stored join reports. Until now only their notices recorded the renames."""

from typing import Any

from django.db import migrations


def add_renamed_columns(apps: Any, schema_editor: Any) -> None:
    descriptions = apps.get_model("datasets", "Description").objects
    # One row at a time, since the description of a wide table is large.
    for pk in list(descriptions.values_list("pk", flat=True)):
        source = descriptions.values_list("source", flat=True).get(pk=pk)
        if join := source.get("join"):
            join["renamed_columns"] = {
                notice["params"]["header"]: notice["params"]["name"]
                for notice in join["notices"]
                if notice["code"] == "tables.in_both_files"
            }
            descriptions.filter(pk=pk).update(source=source)


def remove_renamed_columns(apps: Any, schema_editor: Any) -> None:
    descriptions = apps.get_model("datasets", "Description").objects
    for pk in list(descriptions.values_list("pk", flat=True)):
        source = descriptions.values_list("source", flat=True).get(pk=pk)
        if join := source.get("join"):
            join.pop("renamed_columns", None)
            descriptions.filter(pk=pk).update(source=source)


class Migration(migrations.Migration):
    dependencies = [("datasets", "0005_rename_fields")]

    operations = [
        migrations.RunPython(add_renamed_columns, remove_renamed_columns),
    ]
