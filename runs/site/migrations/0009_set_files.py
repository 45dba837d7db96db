import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_programs"),
    ]

    operations = [
        migrations.AddField(
            model_name="export",
            name="version",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="exports", to="runs.setversion"
            ),
        ),
    ]
