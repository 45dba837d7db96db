import base64
import io
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from attestations.models import Case
from runs.cli.errors import CommandFailed
from runs.client import SiteAway, SiteRefused
from runs.harness import runner as runner_module
from runs.harness.bundles import Bundle
from runs.harness.envelopes import LEASE_REQUEST, RESULT, BadEnvelope, public_key_of, seal, unseal
from runs.manifests import BenchmarkRun
from runs.site.catalog.known_parts import PublicParts
from runs.site.catalog.publish import publish
from runs.site.exports.catalogue import write_export
from runs.site.models import Rerun, Run, RunnerRefusal
from runs.site.reruns.leases import request_rerun
from runs.site.sources.editing import save_source
from tests.support import cast
from tests.support.catalogue import Read, entry, stored
from tests.support.commands import call_toolkit
from tests.support.pages import text_of
from tests.support.reruns import PCIE, Operator, curated_run, measured


@pytest.fixture
def original(db, tmp_path):
    return curated_run(tmp_path)


@pytest.fixture
def ask(original, moderator):
    return lambda hardware="": request_rerun(moderator, original.uuid, hardware)


@pytest.fixture
def standing(original, client):
    def level_and_staleness():
        record = client.get(f"/api/v1/runs/{original.uuid}").json()
        return record["evidence"], record["lifecycle"]["stale"]

    return level_and_staleness


def revoke(admin, operator):
    change = {"revocation_reason": "Its key leaked."}
    assert cast.browser_of(admin).post(f"/admin/runs/runner/{operator.row.pk}/change/", change).status_code == 302


def test_from_reported_to_verified_to_replicated_and_back(ask, standing, admin, client, original):
    first, twin, second = Operator("Acme Labs"), Operator("acme-labs"), Operator("Other")
    assert (standing(), first.lease()) == (("reported", True), None)
    assert ask() == ask()
    receipt = first.rerun(5_500_000)
    assert standing() == ("verified", False)
    rerun = client.get(f"/api/v1/runs/{receipt['runId']}").json()
    assert (rerun["evidence"], rerun["rerunOf"]["originalId"]) == ("reproducible", str(original.uuid))
    assert (
        len(json.loads(client.get(rerun["artifacts"][0]["uri"]).getvalue())) == sum(rerun["histogram"]["counts"]) == 100
    )
    assert (rerun["cohort"]["profile"], Run.objects.get(pk=original.pk).successor_id) == ("strict_exact", None)
    assert "100 samples from" in client.get(f"/runs/{receipt['runId']}").text

    ask()
    assert twin.lease() is None  # the same operator adds nothing
    second.rerun(4_500_000)
    assert standing() == ("replicated", False)
    call_command("verify")
    revoke(admin, first)
    assert standing() == ("verified", False)
    assert "Its runner was revoked: Its key leaked." in text_of(client.get(f"/runs/{receipt['runId']}"))
    revoke(admin, second)
    assert standing() == ("reported", True)


def test_two_runners_of_one_operator_do_not_replicate(ask, standing, time_machine):
    for name in ("Acme Labs", "ACME-labs"):
        ask()
        assert Operator(name).rerun()["outcome"] == "agrees"
        time_machine.move_to(timezone.now() + timedelta(days=181))
    assert standing() == ("verified", True)


def test_retracting_a_rerun_takes_back_what_it_gave(ask, standing, member, moderator):
    ask()
    case = cast.report(member, Run.objects.get(uuid=Operator("Acme").rerun()["runId"]))
    for action, level in (("retract", "reported"), ("undo", "verified")):
        cast.decide(moderator, case, action)
        assert standing()[0] == level
    case.run.source.may_redistribute = False
    save_source(case.run.source)
    assert standing()[0] == "reported"


def test_a_rerun_that_disagrees_is_shown_and_opens_a_case(ask, standing, client, original, admin):
    ask()
    operator = Operator("Acme")
    assert operator.rerun(5_500_001)["outcome"] == "disagrees"
    banner = "A controlled rerun on the same GPU disagrees: it took 5.50 ms."
    assert banner in text_of(client.get(original.get_absolute_url()))
    assert (standing(), Case.objects.open().get().run) == (("reported", True), original)
    assert Run.objects.get(pk=original.pk).ineligible_reasons == ["HELD"]
    revoke(admin, operator)
    assert banner not in text_of(client.get(original.get_absolute_url()))
    assert "now revoked" in Case.objects.get().contributions.last().latest.body


@pytest.mark.parametrize(("ns", "reasons"), [(6_000_000, []), (4_000_000, ["HELD"])])
def test_only_a_faster_rerun_holds_a_baseline_that_was_timed_from_a_warm_cache(db, tmp_path, moderator, ns, reasons):
    original = curated_run(tmp_path, "H100_PCIe_LambdaLabs/baseline_time_torch.json")
    request_rerun(moderator, original.uuid, "")
    assert Operator("Acme").rerun(ns)["outcome"] == "disagrees"
    assert Case.objects.open().get().run == original
    assert Run.objects.get(pk=original.pk).ineligible_reasons == reasons


@pytest.mark.parametrize("hardware", ["CPU", "NVIDIA H100 80GB HBM3"])
def test_other_hardware_gets_only_its_own_jobs_and_verifies_nothing(ask, standing, hardware):
    operator = Operator("Acme", hardware)
    ask()
    assert operator.lease() is None
    ask(hardware)
    assert operator.rerun()["outcome"] == "other_hardware"
    assert (standing(), Case.objects.count()) == (("reported", True), 0)


def test_nothing_else_grants_a_level(original, standing, member, moderator, admin):
    bundle = Bundle.of(
        BenchmarkRun.model_validate(json.loads(original.canonical) | {"metadata": {"name": "a"}}).spec,
        measured(5_000_000),
    )
    cast.decide(
        moderator, cast.attest(member, original, observed_ns=5_000_000, samples_ns=bundle.samples, gpu=PCIE), "approve"
    )
    cast.approve_upload(moderator, cast.upload(member, json.dumps(bundle.as_json()), "bundle.json"))
    assert Run.objects.latest("pk").evidence == "reproducible"
    other = replace(measured(5_000_000), samples=[5_000_000, 5_000_002])
    file = ("b.json", json.dumps(Bundle.of(bundle.run.spec, other).as_json()))
    assert publish(Read(file, catalogue=PublicParts()).entries).created == 1
    forms = cast.browser_of(admin)
    assert forms.post(f"/admin/runs/run/{original.pk}/change/", {"evidence": "verified"}).status_code == 403
    assert forms.post("/admin/runs/rerun/add/", {"original": original.pk, "outcome": "agrees"}).status_code == 403
    operator = Operator("Acme")
    forms.post(f"/admin/runs/runner/{operator.row.pk}/change/", {"operator": "Another", "hardware": "CPU"})
    operator.row.refresh_from_db()
    assert (operator.row.operator, operator.row.hardware, standing()) == ("Acme", PCIE, ("reported", True))


def test_an_export_carries_no_level_to_another_site(db, tmp_path, moderator):
    with transaction.atomic():
        request_rerun(moderator, curated_run(tmp_path).uuid)
        Operator("Acme").rerun()
        write_export(stream := io.BytesIO())
        transaction.set_rollback(True)
    publish(Read(("catalog.jsonl.zst", stream.getvalue())).entries)
    assert set(Run.objects.values_list("source__slug", "evidence")) == {
        ("kernelbench", "reported"),
        ("imported-reruns", "reported"),
    }


def test_only_curated_code_is_sent_out(original, ask, moderator, client):
    publish([own := entry(code=original.version.code_digest)])
    assert client.get(f"/api/v1/runs/{own.run.digest}/problem").json()["code"] == "not_timeable"
    assert cast.post_json(cast.program_of(moderator), f"/api/v1/runs/{own.run.digest}/reruns", {}).status_code == 404
    assert "kernelindex reproduce" not in client.get(stored(own).get_absolute_url()).text
    assert (
        f"kernelindex reproduce {original.digest} --site http://testserver"
        in client.get(original.get_absolute_url()).text
    )
    ask()
    original.source.may_redistribute = False
    save_source(original.source)
    assert Operator("Acme").lease() is None


def test_a_dead_runners_job_is_offered_again_a_bounded_number_of_times(ask, time_machine):
    ask()
    dead, other = Operator("Dead"), Operator("Other")
    late = dead.payload(dead.lease())
    assert other.lease() is None
    for _ in range(2):
        time_machine.move_to(timezone.now() + timedelta(minutes=31))
        assert other.lease()["id"] == late["rerunId"]
    assert dead.send(late).json()["code"] == "wrong_lease"
    time_machine.move_to(timezone.now() + timedelta(minutes=31))
    assert (other.lease(), Rerun.objects.get().state) == (None, "failed")


def test_a_failure_is_a_failed_job_and_never_a_number(ask, original, moderator):
    ask()
    operator = Operator("Acme")
    assert (
        operator.send(
            operator.payload(operator.lease()) | {"bundle": None, "failure": "Too little memory."}
        ).status_code
        == 201
    )
    assert Run.objects.count() == 1
    assert "failed. Too little memory." in text_of(cast.browser_of(moderator).get(f"/runs/{original.uuid}/rerun"))


def altered(envelope):
    fields = json.loads(envelope)
    payload = base64.b64decode(fields["payload"]).replace(b'"mean":5000000', b'"mean":4000000')
    return json.dumps(fields | {"payload": base64.b64encode(payload).decode()})


def changed(payload, *path, to):
    place = payload
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = to
    return payload


RUN = ("bundle", "run", "spec")
REFUSED = {
    "altered": ("bad_signature", lambda o, job: o.post("results", altered(seal(o.key, RESULT, o.payload(job))))),
    "not an envelope": ("bad_envelope", lambda o, job: o.post("results", "[1]")),
    "another type": ("bad_envelope", lambda o, job: o.post("results", seal(o.key, LEASE_REQUEST, o.payload(job)))),
    "unknown key": (
        "unknown_runner",
        lambda o, job: o.post("results", seal(Ed25519PrivateKey.generate(), RESULT, o.payload(job))),
    ),
    "another runner": ("wrong_lease", lambda o, job: Operator("Other").send(o.payload(job))),
    "another lease": ("wrong_lease", lambda o, job: o.send(o.payload(job) | {"lease": "0" * 32})),
    "another run": ("wrong_digest", lambda o, job: o.send(o.payload(job) | {"originalDigest": "sha256:" + "0" * 64})),
    "another workload": (
        "wrong_digest",
        lambda o, job: o.send(changed(o.payload(job), *RUN, "workloadDigest", to="sha256:" + "0" * 64)),
    ),
    "other hardware": ("wrong_hardware", lambda o, job: o.send(o.payload(job, hardware="NVIDIA B200"))),
    "a mean of its own": (
        "bad_bundle",
        lambda o, job: o.send(changed(o.payload(job), *RUN, "timing", "latencyNs", "mean", to=1)),
    ),
    "timed earlier": (
        "expired",
        lambda o, job: o.send(changed(o.payload(job), *RUN, "observedAt", to="2025-01-01T00:00:00Z")),
    ),
    "an old request": ("expired", lambda o, job: o.post("leases", o.request(atMicroseconds=1))),
    "a request from other hardware": ("wrong_hardware", lambda o, job: o.post("leases", o.request(hardware="CPU"))),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_wrong_is_refused_and_logged_and_the_job_goes_on(ask, case):
    ask()
    (code, attempt), operator = REFUSED[case], Operator("Acme")
    job = operator.lease()
    assert attempt(operator, job).json()["code"] == code
    assert (RunnerRefusal.objects.get().code, Run.objects.count()) == (code, 1)
    assert operator.send(operator.payload(job)).status_code == 201


def test_replayed_copied_expired_and_revoked_are_refused_and_logged(ask, admin, time_machine):
    ask()
    first, second = Operator("Acme"), Operator("Other")
    request = first.request()
    payload = first.payload(first.post("leases", request).json()["job"])
    first.post("leases", request)
    first.send(payload)
    first.send(payload)
    ask()
    own = second.payload(second.lease())
    second.send(own | {"bundle": payload["bundle"]})
    time_machine.move_to(timezone.now() + timedelta(minutes=31))
    second.send(own)
    revoke(admin, second)
    second.send(own)
    codes = ["replayed", "replayed", "copied_samples", "expired", "revoked_runner"]
    assert (list(RunnerRefusal.objects.order_by("pk").values_list("code", flat=True)), Run.objects.count()) == (
        codes,
        2,
    )


@pytest.mark.parametrize("lost", ["the request", "the answer"])
def test_a_result_survives_a_dropped_connection_and_a_restart(ask, standing, tmp_path, monkeypatch, lost):
    class Line:
        is_down = True

        def ask(self, path, body):
            route = path.removeprefix("runner/")
            if route == "results" and self.is_down:
                if lost == "the answer":
                    operator.post(route, body)
                raise SiteAway("dropped")
            if "code" in (answer := operator.post(route, body).json()):
                raise SiteRefused(answer["code"], answer["detail"])
            return answer

    ask()
    operator, line = Operator("Acme"), Line()
    monkeypatch.setattr(runner_module, "RETRY_WAITS", ())
    monkeypatch.setattr(runner_module, "time_problem", lambda *order: measured(5_000_000))
    runner = runner_module.Runner(line, tmp_path, operator.key, "cuda", PCIE, 60, print)
    with pytest.raises(SiteAway):
        runner.work_once()
    assert len(list(tmp_path.glob("*.result.json"))) == 1
    line.is_down = False
    assert not runner.work_once()
    assert (standing()[0], Run.objects.count(), list(tmp_path.glob("*.result*"))) == ("verified", 2, [])


def test_verify_checks_an_envelope_offline(ask, client, tmp_path, django_assert_num_queries):
    ask()
    run_id = (operator := Operator("Acme")).rerun()["runId"]
    (saved := tmp_path / "envelope.json").write_bytes(client.get(f"/runs/{run_id}/envelope.json").content)
    digest = Run.objects.get(uuid=run_id).digest
    with django_assert_num_queries(0):
        call_toolkit("verify", saved, public_key=operator.row.public_key, digest=digest)
    with pytest.raises(CommandFailed, match="it was signed by"):
        call_toolkit("verify", saved, public_key=public_key_of(Ed25519PrivateKey.generate()))
    saved.write_text(altered(saved.read_bytes()))
    with pytest.raises(CommandFailed, match="signature does not match"):
        call_toolkit("verify", saved)


def test_the_signature_covers_the_bytes_that_dsse_specifies():
    key = Ed25519PrivateKey.generate()
    [signature] = json.loads(seal(key, "text/x", {"a": 1}))["signatures"]
    assert base64.b64decode(signature["sig"]) == key.sign(b'DSSEv1 6 text/x 7 {"a":1}')


def test_an_envelope_that_is_not_json_is_refused_with_the_place():
    with pytest.raises(BadEnvelope, match="not valid JSON at line 2"):
        unseal(b'{"payload": "",\n}', RESULT)
