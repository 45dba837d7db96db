from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("attestations", "0001_initial"), ("runs", "0002_stored_counts")]

    operations = [
        migrations.RunSQL(
            "UPDATE runs_run SET is_attested = TRUE WHERE id IN (SELECT run_id FROM attestations_case WHERE kind = 'attestation')",
            migrations.RunSQL.noop,
        ),
        migrations.AddIndex("case", models.Index(fields=["id"], condition=models.Q(is_open=True), name="open_cases")),
    ]
