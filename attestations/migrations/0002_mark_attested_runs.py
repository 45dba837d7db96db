from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("attestations", "0001_initial"), ("runs", "0002_stored_counts")]

    operations = [
        migrations.RunSQL(
            "UPDATE runs_run SET is_attested = TRUE WHERE id IN (SELECT run_id FROM attestations_case WHERE kind = 'attestation')",
            migrations.RunSQL.noop,
        ),
        migrations.RemoveIndex("case", "cases_to_count"),
        migrations.AddIndex(
            "case",
            models.Index(
                fields=["id", "kind", "state", "waiting_since"], condition=models.Q(is_open=True), name="cases_to_count"
            ),
        ),
    ]
