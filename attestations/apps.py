from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import post_migrate, post_save


class AttestationsConfig(AppConfig):
    name = "attestations"
    verbose_name = "Moderation"

    def ready(self) -> None:
        from attestations import account_data
        from attestations.follows import following
        from attestations.moderation.claims import release_claims_if_not_moderator
        from attestations.moderation.curators import log_withdrawal
        from attestations.moderation.limits import daily_allowance
        from attestations.moderation.outcome_mail import send_outcome
        from attestations.moderation.signals import case_decided
        from attestations.sets.previews import build_preview, delete_previews
        from attestations.sets.publishing import update_sets_after_decision
        from attestations.submissions import expiry, jobs, publishing, upgrades
        from attestations.texts import published
        from attestations.texts.filing import file_system_report
        from kernelindex import hooks as site_hooks
        from kernelindex.jobs.tasks import FILE_KINDS, HANDLERS, RETRY_POLICIES, RetryPolicy
        from runs.site import hooks as run_hooks

        run_hooks.attestation_loaders.append(published.attestations_of)
        case_decided.connect(send_outcome)
        case_decided.connect(update_sets_after_decision)
        case_decided.connect(following.follow_own_project)
        run_hooks.attestation_counters.append(published.attestation_counts)
        run_hooks.news_listeners.append(following.queue_digests)
        run_hooks.cautions_changed.connect(delete_previews)
        HANDLERS.update(digests=following.send_digests, set_preview=build_preview, expire_upload=expiry.expire_upload)
        post_save.connect(release_claims_if_not_moderator, settings.AUTH_USER_MODEL)
        post_migrate.connect(upgrades.after_migrating, self)
        run_hooks.recent_attestations.append(published.recent_attestations)
        run_hooks.needs_moderator.append(file_system_report)
        run_hooks.source_switched.append(log_withdrawal)
        site_hooks.account_data.append(account_data.CONTRIBUTIONS)
        site_hooks.daily_allowances.append(daily_allowance)
        HANDLERS.update(read_submission=jobs.read_submission, publish_submission=publishing.publish_submission)
        FILE_KINDS.update(("read_submission", "publish_submission", "set_preview"))
        RETRY_POLICIES["read_submission"] = RetryPolicy(4, jobs.give_up_reading)
        RETRY_POLICIES["publish_submission"] = RetryPolicy(6, publishing.give_up_publishing)
