from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0016_stored_leaders"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredOverview",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("release", models.CharField(max_length=40)),
                ("content", models.TextField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="current",
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("is_outdated", False)), fields=["group", "rank"], name="current"),
        ),
    ]
