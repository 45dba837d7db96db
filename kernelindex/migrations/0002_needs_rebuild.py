from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("kernelindex", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="siterevision",
            name="needs_rebuild",
            field=models.BooleanField(default=False),
        ),
    ]
