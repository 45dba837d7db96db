from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Catalogue"

    def ready(self) -> None:
        from kernelindex import hooks
        from runs.catalog.starter import publish_starter_runs
        from runs.tasks import sync_behind_serve

        hooks.before_serving += [lambda sources: publish_starter_runs(), sync_behind_serve]
