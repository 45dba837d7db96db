from django.apps import AppConfig


class AttestationsConfig(AppConfig):
    name = "attestations"
    verbose_name = "Moderation"

    def ready(self) -> None:
        from attestations import account_data, published, synthetic
        from attestations.moderation.curators import log_withdrawal
        from attestations.moderation.filing import file_system_report
        from attestations.moderation.limits import daily_allowance
        from attestations.moderation.outcome_mail import send_outcome
        from attestations.signals import case_decided
        from attestations.submissions import jobs
        from kernelindex import hooks as site_hooks
        from kernelindex.jobs.tasks import HANDLERS
        from runs import hooks as run_hooks

        run_hooks.attestation_loaders.append(published.attestations_of)
        case_decided.connect(send_outcome)
        run_hooks.recent_attestations.append(published.recent_attestations)
        run_hooks.needs_moderator.append(file_system_report)
        run_hooks.source_switched.append(log_withdrawal)
        run_hooks.synthetic_data.append(synthetic.add_synthetic_cases)
        run_hooks.sample_parameters.append(synthetic.sample_parameters)
        site_hooks.account_data.append(account_data.CONTRIBUTIONS)
        site_hooks.daily_allowances.append(daily_allowance)
        HANDLERS.update(read_submission=jobs.read_submission, publish_submission=jobs.publish_submission)
