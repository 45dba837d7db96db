from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RunsConfig(AppConfig):
    name = "runs.site"
    label = "runs"
    verbose_name = "Catalogue"

    def ready(self) -> None:
        from kernelindex import hooks
        from kernelindex.jobs.tasks import HANDLERS
        from runs.site.catalog import overviews
        from runs.site.catalog.upgrades import after_migrating
        from runs.site.exports.jobs import build_due_exports
        from runs.site.hooks import cautions_changed, unstored_runs
        from runs.site.kernels.overview import store_overview
        from runs.site.sets.files import build_set_files
        from runs.site.sources.jobs import queue_startup_syncs, run_daily_sync, run_sync
        from runs.site.sources.starter import publish_starter_runs
        from runs.site.surveys.stored_runs import unstored_run

        post_migrate.connect(after_migrating, sender=self)
        unstored_runs.append(unstored_run)
        hooks.before_serving += [
            lambda sources: publish_starter_runs(),
            lambda sources: overviews.queue_first_overview(),
            queue_startup_syncs,
        ]
        cautions_changed.connect(overviews.retire_overview)
        HANDLERS[overviews.JOB] = store_overview
        HANDLERS.update(export=build_due_exports, set_files=build_set_files, sync=run_sync, daily_sync=run_daily_sync)
