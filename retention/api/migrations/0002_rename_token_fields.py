from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("api", "0001_initial")]

    operations = [
        migrations.RenameField("token", "ending", "secret_suffix"),
        migrations.RenameField("token", "used_on", "last_used_on"),
    ]
