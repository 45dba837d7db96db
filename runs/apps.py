from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Catalogue"

    def ready(self) -> None:
        from kernelindex import hooks
        from runs.catalog.jobs import sync_behind_serve
        from runs.catalog.starter import publish_starter_runs
        from runs.catalog.timings import unstored_run
        from runs.catalog.upgrades import after_migrating
        from runs.hooks import unstored_runs

        post_migrate.connect(after_migrating, sender=self)
        unstored_runs.append(unstored_run)
        hooks.before_serving += [lambda sources: publish_starter_runs(), sync_behind_serve]
