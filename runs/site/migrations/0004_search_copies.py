from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_corrections")]
    operations = [
        *(
            migrations.AddField("comparisongroup", f"operation_{name}", models.TextField(default=""))
            for name in ("name", "slug", "label")
        ),
        migrations.AddIndex(
            "runcount",
            models.Index(
                fields=["source", "implementation", "wins", "ties", "losses", "alone"], name="tallies_by_source"
            ),
        ),
        migrations.RunSQL("UPDATE kernelindex_siterevision SET needs_rebuild = TRUE", migrations.RunSQL.noop),
    ]
