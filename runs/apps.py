from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Catalogue"

    def ready(self) -> None:
        from kernelindex import hooks
        from runs.catalog.starter import publish_starter_runs

        hooks.before_serving.append(publish_starter_runs)
