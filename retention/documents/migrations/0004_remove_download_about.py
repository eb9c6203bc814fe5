import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("documents", "0003_convert_pdf_jobs")]

    operations = [
        migrations.RemoveField("download", "about"),
        migrations.AlterField(
            "download",
            "job",
            models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"),
        ),
    ]
