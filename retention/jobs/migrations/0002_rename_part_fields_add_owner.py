from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RenameField("part", "position", "branch_index"),
        migrations.RenameField("part", "function", "task_name"),
        migrations.RenameField("part", "claim", "claim_token"),
        migrations.RenameField("part", "attempts", "attempt_count"),
        migrations.RenameField("part", "share", "fraction_complete"),
        migrations.RenameField("part", "pulse_at", "heartbeat_at"),
        migrations.AddField("job", "owner_id", models.UUIDField(db_index=True, null=True)),
    ]
