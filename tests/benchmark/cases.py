"""Invented cases for the benchmark. They are written in bulk, since filing 100,000 would take longer than the rest."""

import random
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from attestations.drafts import AttestationDraft, DecisionDraft
from attestations.markdown import render_markdown
from attestations.models import Case, Contribution, ContributionText, Decision, SetProposal
from attestations.moderation.deciding import decide
from attestations.moderation.limits import NEW_ACCOUNT_AGE
from attestations.sets.drafts import MAX_RUNS, SetDraft
from attestations.sets.proposing import propose
from attestations.submissions.jobs import read_submission
from attestations.submissions.uploads import submit
from attestations.texts.filing import file_attestation
from attestations.vocabulary import Action, AttestationType, Kind, State
from kernelindex.accounts.models import User
from kernelindex.writes import public_write
from runs.site.batches import batches
from runs.site.models import Run, SetVersion

RUNS_PER_CASE = 10
SETS = 20
WAITING_SHARE = 0.05
_TEXT = "A synthetic attestation. It took about the published time on my machine, with the default settings."


def add_synthetic_cases(runs: int) -> None:
    rng, now, count = random.Random(0), timezone.now(), runs // RUNS_PER_CASE
    members = User.objects.bulk_create(User(email=f"synthetic-{n}@example.org") for n in range(1 + count // 20))
    run_ids = list(Run.objects.values_list("pk", flat=True))
    waiting = max(60, count * WAITING_SHARE)  # at least a full page
    text = {
        "type": AttestationType.REPRODUCED,
        "body": _TEXT,
        "body_html": render_markdown(_TEXT),
        "byline": "Synthetic",
        "observed_ns": 10**6,
    }
    for numbers in batches(range(count)):
        with public_write():
            cases = Case.objects.bulk_create(
                Case(
                    kind=Kind.ATTESTATION,
                    state=State.PENDING if number >= count - waiting else State.APPROVED,
                    is_open=number >= count - waiting,
                    version=1 + (number < count - waiting),
                    run_id=rng.choice(run_ids),
                    priority=rng.randint(10, 60),
                    waiting_since=now - timedelta(minutes=count - number),
                )
                for number in numbers
            )
            Run.objects.filter(pk__in=[case.run_id for case in cases]).update(is_attested=True)
            items = Contribution.objects.bulk_create(
                Contribution(case=case, author=rng.choice(members)) for case in cases
            )
            texts = ContributionText.objects.bulk_create(ContributionText(contribution=item, **text) for item in items)
            for item, revision in zip(items, texts, strict=True):
                item.latest, item.published = revision, None if item.case.is_open else revision
            Contribution.objects.bulk_update(items, ["latest", "published"])
            steps = [Decision(case=case, version=1, action=Action.FILE, to_state=State.PENDING) for case in cases]
            approved = (case for case in cases if not case.is_open)
            approval = {"action": Action.APPROVE, "to_state": State.APPROVED, "is_moderation": True}
            steps += [Decision(case=case, version=2, **approval) for case in approved]
            Decision.objects.bulk_create(steps)


def sample_parameters(user: User) -> dict[str, Any]:
    table = b"operation,implementation,gpu,n,time (ms)\nsoftmax,mine,NVIDIA L4,8,1.5\n"
    submission = submit(user, [SimpleUploadedFile("times.csv", table)], {"license": "MIT", "machine": "box"})
    read_submission(submission.pk)
    own = file_attestation(user, Run.objects.latest("pk").uuid, AttestationDraft(type="reproduced", body=_TEXT))
    ids = {
        "submission_id": submission.uuid,
        "upload_id": submission.uploads.get().pk,
        "case_id": own.case_id,
        "attestation_id": own.uuid,
        "member_id": user.pk,
    }
    waiting = _sample_sets(user)
    more = {"token": waiting.token, "number": 1, "set_slug": waiting.result_set.slug, "set_case_id": waiting.case_id}
    return {name: [value] for name, value in (ids | more).items()}


def _sample_sets(user: User) -> SetProposal:
    """One for each synthetic machine's level 1, and then a next version that is left waiting."""
    runs = Run.objects.filter(source__slug="synthetic", group__operation_label__startswith="KernelBench level 1 ")
    by_machine = defaultdict(list)
    for machine, digest in runs.order_by("pk").values_list("group__setup", "digest"):
        by_machine[machine].append(digest)
    User.objects.filter(pk=user.pk).update(joined_at=timezone.now() - NEW_ACCOUNT_AGE)
    user.refresh_from_db()
    for machine, digests in list(by_machine.items())[:SETS]:
        proposal = propose(
            user, draft := SetDraft.model_validate({"title": machine, "authors": ["Synthetic"], "runs": digests})
        )
        if proposal.case.is_open:
            decide(user, proposal.case_id, DecisionDraft(action=Action.APPROVE, version=proposal.case.version), "")
    return propose(user, draft.model_copy(update={"title": "Again", "version_of": proposal.result_set.slug}))


def large_set(user: User) -> tuple[SetVersion, str]:
    with_no_baselines = Run.objects.public().exclude(group__operation_label__startswith="KernelBench")
    digests = list(with_no_baselines.order_by("pk").values_list("digest", flat=True)[:MAX_RUNS])
    draft = SetDraft.model_validate({"title": "The largest set", "authors": ["Synthetic"], "runs": digests})
    first = propose(user, draft)
    if first.case.is_open:
        decide(user, first.case_id, DecisionDraft(action=Action.APPROVE, version=first.case.version), "")
    second = propose(user, draft.model_copy(update={"title": "Again", "version_of": first.result_set.slug}))
    return first.result_set.versions.latest("number"), second.review_path
