from django.db import migrations


class Migration(migrations.Migration):
    # That app's earlier migrations point at these models by their earlier names.
    dependencies = [("runs", "0009_set_files"), ("attestations", "0009_fill_unpublished_uploads")]

    operations = [
        migrations.RenameModel("Project", "Library"),
        migrations.RenameField("implementation", "project", "library"),
        migrations.RenameModel("ProjectSource", "Project"),
        migrations.RenameField("export", "revision", "generation"),
    ]
