"""Fixtures that are built once in a process. Later tests get the same rows and files put back, which is far quicker."""

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection

from kernelindex.writes import public_write
from runs.site.models import Advisory, Source, Survey, SurveySnapshot

_built = {}


def built_once(name, build):
    """Fill the catalogue as `build()` does. It is called only the first time, or if the catalogue is not empty."""
    if Source.objects.exists():
        build()
    elif name in _built:
        _put_back(*_built[name])
    else:
        build()
        _built[name] = _rows(), _files()


def _rows():
    # The shipped advisories are there from the start.
    models = [model for model in apps.get_app_config("runs").get_models() if model is not Advisory]
    rows = {model: list(model._base_manager.values()) for model in models}
    return {model: own for model, own in rows.items() if own}


def _files():
    stored = [row.file.name for model in (Survey, SurveySnapshot) for row in model.objects.all()]
    return {name: default_storage.open(name).read() for name in stored}


def _put_back(rows, files):
    with public_write(), connection.cursor() as cursor:
        for model, own in rows.items():
            fields, quote = model._meta.concrete_fields, connection.ops.quote_name
            columns, slots = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
            values = [[field.get_db_prep_save(row[field.attname], connection) for field in fields] for row in own]
            cursor.executemany(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({slots})", values)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(rows)):
            cursor.execute(statement)
    for name, content in files.items():
        default_storage.delete(name)
        default_storage.save(name, ContentFile(content))
