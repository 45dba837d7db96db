from importlib import import_module

import django_stubs_ext
from django.apps import AppConfig
from django.db.models import CharField
from django.db.models.functions import Lower

# Lets generic classes such as ModelAdmin[User] be subscripted at run time.
django_stubs_ext.monkeypatch()


class SiteConfig(AppConfig):
    name = "kernelindex"
    verbose_name = "Site"

    def ready(self) -> None:
        import_module("kernelindex.jobs.mail")  # registers its job
        import_module("kernelindex.checks")
        CharField.register_lookup(Lower)  # for lists from A to Z
