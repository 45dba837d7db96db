from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("attestations", "0001_initial"), ("runs", "0002_stored_counts")]

    operations = [
        migrations.RunSQL(
            "UPDATE runs_run SET is_attested = TRUE WHERE id IN (SELECT run_id FROM attestations_case WHERE kind = 'attestation')",
            migrations.RunSQL.noop,
        )
    ]
