from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("students", "0003_delete_spreadsheet")]

    operations = [
        migrations.RenameField("studentfile", "places", "leaf_assignments"),
    ]
