from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("datasets", "0002_move_downloads")]

    operations = [migrations.DeleteModel("Download")]
