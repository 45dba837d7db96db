from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("attestations", "0009_fill_unpublished_uploads"), ("runs", "0010_plain_names")]

    operations = [
        migrations.RenameModel("Revision", "ContributionText"),
        migrations.RenameField("decision", "revision", "wording"),
        migrations.AlterField(
            "contributiontext",
            "contribution",
            models.ForeignKey("attestations.contribution", models.CASCADE, related_name="texts"),
        ),
        migrations.AlterField(
            "submission",
            "revises",
            models.ForeignKey("attestations.submission", models.SET_NULL, null=True, related_name="resubmissions"),
        ),
    ]
