from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("students", "0002_move_spreadsheets")]

    operations = [migrations.DeleteModel("Spreadsheet")]
