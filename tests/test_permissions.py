"""Every route and action, for every kind of person. A route or method that is missing here fails the tests."""

import re
from functools import partial

import pytest
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from attestations.models import Case, Decision
from attestations.moderation.machine import PARTIES, TRANSITIONS, WRITING_ACTIONS, Party
from kernelindex.accounts.keys import create_key
from kernelindex.accounts.models import User
from kernelindex.jobs.models import Job
from runs.models import Advisory, Rerun, RunnerRefusal, Sync
from tests.support import cast, projects, wheels
from tests.support.pages import routes
from tests.support.permissions import DECISION_ROUTES, DECISIONS, OWN_ROUTES, PEOPLE, RULES, table
from tests.support.reruns import Operator, curated_run
from tests.support.run_folders import proposed, published_set

TABLE = list(table())
TEMPLATES = dict(routes())


class World:
    def __init__(self, run, runner_up, folder):
        roles = {
            "member": "member",
            "other": "member",
            "moderator": "moderator",
            "curator": "curator",
            "admin": "admin",
        }
        self.people = {name: cast.person(f"The{name}", role) for name, role in roles.items()}
        self.people |= {"visitor": None, "suspended": self.people["member"]}
        self.run, self.member, self.colleague = run, self.people["member"], cast.person("Colleague", "moderator")
        banned, target = cast.person("Banned"), cast.person("Target")
        User.objects.filter(pk=banned.pk).update(suspended_at=timezone.now())
        case = cast.attest(self.member, run)
        published = cast.upload(self.member, machine="another")
        cast.approve_upload(self.colleague, published)
        submission = cast.upload(self.member)
        version = published_set(cast.person("Author"), self.colleague, {19: [50.0, 60.0]})
        proposal = proposed(self.member, title="Waiting", runs=[run.digest])
        job = projects.Job(self.member, self.colleague)
        self.things = {
            "revision_id": job.send("a", projects.suite(count=1)).uuid,
            "series": job.run_at("a").series_id,
            "kind": "operation",
            "number": 1,
            "entries": ",".join(version.entries.values_list("key", flat=True)),
            "set_token": proposal.token,
            "set_case_id": proposal.case_id,
            "published_id": published.uuid,
            "definition": run.group.workload.definition.digest,
            "submission_id": submission.uuid,
            "upload_id": submission.uploads.get().pk,
            "failed_id": cast.upload(self.member, "unreadable").uuid,
            "runs_advisory": Advisory.objects.first().pk,
            "timeable": curated_run(folder).uuid,
            "runs_runner": Operator("Acme").row.pk,
            "runs_rerun": Rerun.objects.create(original=run).pk,
            "runs_runnerrefusal": RunnerRefusal.objects.create().pk,
            "runs_sync": Sync.objects.create(source=run.source).pk,
            "reference": run.uuid,
            "successor": runner_up.digest,
            "case_id": case.pk,
            "attestation_id": case.contributions.get().uuid,
            "key_id": create_key(self.member, "Theirs", []).rpartition("_")[0],
            "member_id": target.pk,
            "banned_id": banned.pk,
            "extension": "bib",
            "section": "runs",
            **wheels.point_parameters(),
            "app_label": "runs",
            "content_type_id": ContentType.objects.get_for_model(run).pk,
            "object_id": run.pk,
            **dict.fromkeys(("role", "token", "key", "uidb36", "url"), "x"),
            "runs_source": run.source_id,
            "runs_licence": run.source.licence_id,
            "runs_run": run.pk,
            "runs_snapshot": run.snapshot_id,
            "kernelindex_user": target.pk,
            "kernelindex_job": Job.objects.create(kind="mail").pk,
            "attestations_decision": case.decisions.get().pk,
        }

    def ask(self, who, route, method, body=None, names=None):
        """One request, undone afterwards. Returns the outcome and how many decisions it logged."""
        slug = self.run.group.operation.slug
        names = {name: value.format(**self.things) for name, value in (names or {}).items()}
        path = TEMPLATES[route].format(**self.things | {"slug": slug} | names)
        body = {name: str(value).format(**self.things) for name, value in (body or {}).items()}
        with transaction.atomic():
            person, logged = self.people[who], Decision.objects.count()
            if who == "suspended":
                User.objects.filter(pk=person.pk).update(suspended_at=timezone.now())
            for name in body.keys() & {"run", "entry"}:
                path, body = f"{path}?{name}={body[name].replace(',', f'&{name}=')}", {}
            if "authors" in body and path.startswith("/api/"):
                body |= {name: [body[name]] for name in ("authors", "runs")}
            if "files" in body:
                body["files"] = SimpleUploadedFile("results.csv", body["files"].encode())
            if path.startswith("/api/") and "files" in body:
                response = cast.program_of(person).post(path, body)
            elif path.startswith("/api/"):
                response = cast.post_json(cast.program_of(person), path, body, method.lower())
            else:
                client = cast.browser_of(person, confirmed=path.startswith(("/account", "/projects")))
                response = getattr(client, method.lower())(path, body)
                while re.match(r"/admin/(login/|$)", response.get("Location", "")) and not (
                    person and person.role in ("curator", "admin")
                ):
                    response = client.get(response.url)
            logged = Decision.objects.count() - logged
            transaction.set_rollback(True)
        return "in" if response.get("Location", "").startswith("/accounts/login/") else str(
            response.status_code
        ), logged


@pytest.fixture
def world(run, runner_up, surveys, tmp_path):
    return World(run, runner_up, tmp_path)


def test_every_route_is_in_the_table():
    assert {row[0] for row in TABLE} | set(DECISION_ROUTES) == set(TEMPLATES)


def test_every_decision_is_in_the_table():
    listed = {(kind, action) for kind, actions in DECISIONS.items() for action in actions}
    decisions = [step for step in TRANSITIONS if step.action not in WRITING_ACTIONS and step.party is not Party.SYSTEM]
    assert listed == {(step.kind, step.action) for step in decisions}


@pytest.mark.parametrize("action", ["recheck", "give_up", "publish_trusted"])
def test_nobody_takes_a_step_that_is_the_sites_own(world, action):
    names, body = {"case_id": str(Case.objects.open().get(kind="submission").pk)}, {"action": action, "version": 1}
    assert {world.ask(who, route, "POST", body, names)[1] for who in PEOPLE for route in DECISION_ROUTES} == {0}


def test_our_routes_take_no_method_that_is_not_in_the_table(world):
    listed = {row[:2] for row in OWN_ROUTES} | {(route, "POST") for route in DECISION_ROUTES}
    others = [(route, method) for route, _ in listed for method in ("GET", "POST", "PUT", "PATCH", "DELETE")]
    assert [pair for pair in sorted(set(others) - listed) if world.ask("admin", *pair)[0] != "405"] == []


@pytest.mark.parametrize("who", PEOPLE)
def test_each_person_gets_what_the_table_says(world, who):
    wrong = []
    for route, method, rule, *request in TABLE:
        expected, (outcome, logged) = RULES[rule].split()[PEOPLE.index(who)], world.ask(who, route, method, *request)
        if outcome != expected or (logged and outcome[0] not in "23"):
            wrong.append(f"{method} {route}: {outcome}, not {expected}")
    assert wrong == []


@pytest.mark.parametrize(("kind", "action"), [(kind, action) for kind in DECISIONS for action in DECISIONS[kind]])
def test_each_decision_is_made_only_by_those_the_table_names(world, kind, action):
    if kind in ("submission", "set"):
        case = Case.objects.open().get(kind=kind)
    elif kind == "project":
        case = projects.requested(world.member, "egret")
    else:
        case = (partial(cast.attest, body="Second.") if kind == "attestation" else cast.report)(world.member, world.run)
    for step in DECISIONS[kind][action]:
        cast.edit(world.member, case) if step == "edit" else cast.decide(world.colleague, case, step)
    world.things["case_id"] = case.pk
    body = cast.GROUNDS | {
        "action": action,
        "version": Case.objects.get(pk=case.pk).version,
        "successor": "{successor}",
    }
    if PARTIES[action] is Party.MODERATOR:
        rules = {"review": "moderate_write", "api_decisions": "api_decide"}
        # The contributor's own page is no way round.
        assert [world.ask(who, "own_case", "POST", body)[1] for who in PEOPLE] == [0] * len(PEOPLE)
    elif action == "appeal":
        rules = {"own_case": "own_write", "api_decisions": "api_appeal"}
    else:
        rules = {"own_case": "own_take_back", "api_decisions": "api_take_back"}
    for route, rule in rules.items():
        expected = [(status, int(status in ("201", "302"))) for status in RULES[rule].split()]
        assert [world.ask(who, route, "POST", body) for who in PEOPLE] == expected, route
