"""Steps inside a specimen site, run by its `shell` command."""

from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import TOTP
from allauth.mfa.utils import decrypt
from django.conf import settings
from django.core.management import call_command
from django.test import Client

from attestations.drafts import Grounds, NoteDraft
from attestations.models import Case, Follow, Submission
from attestations.moderation.claims import add_note
from attestations.moderation.suspensions import suspend_member
from kernelindex.accounts.keys import create_key
from kernelindex.accounts.models import User
from kernelindex.accounts.permissions import scopes_for
from runs.site.catalog.publish import publish
from runs.site.catalog.queries import public_run
from runs.site.models import LanguageModel, Project, ResultSet, Run, Source
from runs.site.sources.editing import save_source
from tests.releases import surface
from tests.support import cast, projects, served, wheels
from tests.support.catalogue import Read, entry, stored
from tests.support.reruns import Operator, curated_run
from tests.support.run_folders import published_set
from tests.support.samples import OPTIONS, SAMPLES

__all__ = ["answer_then_publish", "answers", "correct_first_upload", "fill", "surface"]

settings.ALLOWED_HOSTS.append("testserver")
MOMENT = datetime(2026, 12, 1, 12, 0, 0, 123456, UTC)


@time_machine.travel(MOMENT, tick=False)
def fill():
    """Returns the API keys."""
    ada, bo, mo = cast.person("Ada"), cast.person("Bo"), cast.person("Mo", "admin")
    TOTP.activate(mo, "JBSWY3DPEHPK3PXP")
    for name in ("long", "liger", "cutlass", "traces", "nvbench", "evaluations"):
        publish(Read(*SAMPLES[name], **OPTIONS).entries)
    wrong, better, doubted, replaced = entries = [entry(name, 10 * n) for n, name in enumerate("abcd", 1)]
    publish([*entries, entry(ns=500), entry(ns=600), entry("gone", source="gone", machine="theirs")])
    source = Source.objects.get(slug="gone")
    source.may_redistribute, source.withdrawal_reason = False, "Its owner asked."
    save_source(source)

    run = stored(better)
    cast.edit(
        ada, cast.decide(mo, cast.attest(ada, run, observed_ns=21, samples_ns=[20, 22]), "approve"), body="Édité."
    )
    cast.decide(bo, cast.decide(mo, cast.attest(bo, run), "reject"), "appeal")
    add_note(mo, cast.report(bo, run).pk, NoteDraft(text="Look again."))
    cast.decide(mo, cast.report(ada, stored(wrong)), "retract")
    cast.decide(mo, cast.report(ada, stored(doubted)), "dispute")
    cast.decide(mo, cast.report(ada, stored(replaced)), "supersede", successor=str(run.uuid))
    cast.approve_upload(mo, cast.upload(ada))
    cast.upload(ada, machine="still waiting")
    with TemporaryDirectory() as folder:
        original = curated_run(Path(folder))
    operator = Operator("A lab")
    cast.post_json(cast.program_of(mo), f"/api/v1/runs/{original.uuid}/reruns", {})
    operator.rerun()
    assert Run.objects.get(pk=original.pk).evidence == "verified"
    published_set(ada, mo, {19: [50.0, 60.0]})
    job = projects.Job(cy := cast.person("Cy"), mo)
    for number in range(4):
        job.send(f"r{number}", projects.suite(number, count=4, n3=1 + (number == 3)))
    job.send("b1", projects.suite(4, count=4, n1=2, n3=2), branch="faster-scan")
    job.send("r4", projects.suite(5, count=3, n3=2), allowMissing="true")
    assert cast.post_json(cast.program_of(cy), "/api/v1/projects/heron/accept", {"revision": "r4"}).status_code == 204
    guessed = "n,heron_us,plover_us\n8,10.5,12.5\n16,20.5,24.5\n"
    assert cast.upload(cy, guessed, gpu="NVIDIA L4", operation="scan").stage == "proposed"
    cast.browser_of(ada).post("/follow/project/heron")
    with TemporaryDirectory() as folder:
        wheels.take_in(Path(folder))
    cast.attest(cy, public_run(wheels.timings_at(Client())["TRTLLM"]["digest"]))
    with TemporaryDirectory() as folder:
        wheels.take_in(Path(folder), served.tables(), "2.0", served.serving_runs())
    keys = {person.name: create_key(person, "specimen", scopes_for(person)) for person in (ada, mo)}
    suspend_member(mo, bo.pk, Grounds(preset="spam"))
    return keys


@time_machine.travel(MOMENT, tick=False)
def answers(keys):
    """All that the site can be asked about what it stores."""
    program = Client(headers={"Authorization": f"Bearer {keys['Mo']}"})
    paths = [f"/api/v1/runs/{run.uuid}" for run in Run.objects.order_by("pk")]
    paths += [f"/api/v1/cases/{case.pk}" for case in Case.objects.order_by("pk")]
    paths += [f"/api/v1/submissions/{item.uuid}" for item in Submission.objects.order_by("pk")]
    paths += [f"/api/v1/sets/{item.slug}" for item in ResultSet.objects.filter(is_seeded=False)]
    paths += [f"/api/v1/projects/{item.slug}" for item in Project.objects.all()]
    paths += [f"/api/v1/models/{item.slug}" for item in LanguageModel.objects.all()]
    paths += [f"/api/v1/models/{item.slug}/measured" for item in LanguageModel.objects.all()]
    paths += [f"/api/v1/projects/{item.slug}/revisions" for item in Project.objects.all()]
    found = {path: program.get(path).json() for path in [*paths, "/api/v1/moderation/log"]}
    found["member"] = Client(headers={"Authorization": f"Bearer {keys['Ada']}"}).get("/api/v1/me").json()
    found["accounts"] = {
        user.email: [user.name, user.role, user.check_password(cast.PASSWORD)] for user in User.objects.all()
    }
    found["follows"] = [[one.user.name, one.kind, one.name] for one in Follow.objects.order_by("pk")]
    found["second factor"] = decrypt(Authenticator.objects.get().data["secret"])
    found["uploads"] = [
        upload.file.read().decode(errors="backslashreplace")
        for item in Submission.objects.order_by("pk")
        for upload in item.uploads.all()
    ]
    return found


def _verified():
    call_command("verify", stdout=(printed := StringIO()))
    return printed.getvalue()


def answer_then_publish(keys):
    """Returns the site's answers, and what `verify` says once the waiting uploads are approved."""
    found = answers(keys)
    for submission in Submission.objects.filter(case__is_open=True):
        cast.approve_upload(User.objects.get(name="Mo"), submission)
    return found, _verified()


def correct_first_upload():
    """With one figure changed and one row deleted. Returns what became of its runs."""
    first = Submission.objects.earliest("pk")
    correction = cast.correct(first, cast.TABLE.replace("1.5", "1.6").rpartition("softmax")[0])
    cast.approve_upload(User.objects.get(name="Mo"), correction)
    assert _verified().startswith("All ")
    runs = Run.objects.filter(digest__in=first.changes.values("digest")).order_by("value")
    return [[run.value, run.rank, run.replaced_by and run.replaced_by.value, bool(run.retracted_at)] for run in runs]
