from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]

    operations = [
        migrations.RenameField("study", "sensitive", "sensitive_columns"),
        migrations.RenameField("study", "current", "current_students"),
        migrations.RenameField("study", "held_out", "held_out_predictions"),
    ]
