import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("documents", "0001_initial")]

    operations = [
        migrations.RenameModel("Pdf", "Download"),
        migrations.RenameField("download", "filename", "name"),
        migrations.AlterField("download", "name", models.TextField(blank=True)),
        migrations.AlterField("download", "back_url", models.TextField(blank=True)),
        migrations.AlterField(
            "download",
            "programme",
            models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="downloads", to="programmes.programme"
            ),
        ),
        migrations.AddField(
            "download",
            "kind",
            models.CharField(
                choices=[("pdf", "Pdf"), ("dataset", "Dataset"), ("student_list", "Student List")],
                default="pdf",
                max_length=20,
            ),
            preserve_default=False,
        ),
        migrations.AddField(
            "download", "extension", models.CharField(default="pdf", max_length=10), preserve_default=False
        ),
        migrations.AddField(
            "download", "language", models.CharField(default="en", max_length=10), preserve_default=False
        ),
    ]
