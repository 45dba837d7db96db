from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("kernelindex", "0004_rebuild_doubts")]

    operations = [
        migrations.RenameModel("SiteRevision", "SiteState"),
        migrations.RenameField("sitestate", "number", "generation"),
    ]
