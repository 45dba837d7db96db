"""Members and moderators take every action on every kind of case. After each step the site must agree with a model.

CASE_MACHINE_STEPS=10000 makes it a long walk, from a random seed.
"""

import os
from collections import Counter
from itertools import count

import pytest
from django.core.cache import caches
from django.db import transaction
from django.test import Client
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from attestations.drafts import CorrectionDraft
from attestations.models import Case, Decision, Submission
from attestations.moderation import limits
from attestations.moderation.machine import TRANSITIONS
from attestations.moderation.transitions import Party
from attestations.texts import filing
from kernelindex.jobs.models import Job
from kernelindex.jobs.tasks import run_job
from runs.refusals import Refusal
from runs.site.catalog.corrections import set_hold
from tests.support import cast
from tests.support.case_model import (
    CORRECTIONS,
    MEMBERS_ACTIONS,
    OPEN,
    UNDECIDED,
    Attestation,
    Report,
    Upload,
    ranked_figures,
)

LONG_WALK = int(os.environ.get("CASE_MACHINE_STEPS", "0"))
KINDS = ("attestation", "report", "submission")  # the others have walks of their own
STEPS = {(step.kind, step.action) for step in TRANSITIONS if step.party is not Party.SYSTEM and step.kind in KINDS}
ACTIONS = sorted({action.value for _, action in STEPS} - {"file", "join"})
ENDS_A_CASE = 0.3  # how likely a withdrawal is, beside any other action


def table_of(figures):
    rows = "".join(f"softmax,{name},NVIDIA L4,8,{ms}\n" for (_, name), ms in figures.items())
    return "operation,implementation,gpu,n,time (ms)\n" + rows


class Site(RuleBasedStateMachine):
    def __init__(self, run, runner_up, members, moderators, taken):
        super().__init__()
        self.run, self.runner_up, self.members, self.moderators, self.taken = run, runner_up, members, moderators, taken
        self.attestations, self.reports, self.uploads, self.log, self.numbers = [], [], [], [], count(100)
        self.transaction = transaction.atomic()
        self.transaction.__enter__()

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)
        caches["pages"].clear()

    @initialize(rng=st.randoms(use_true_random=True))
    def start(self, rng):
        self.rng = rng
        self.appetite = [rng.choice([0.2, 1, 3]) for _ in range(3)]  # for each kind, so that some walks go deep
        if rng.random() < 0.25:
            self.appetite = [0, 1, 0]  # many cases on the one run
        if rng.random() < 0.4:
            set_hold(self.run.pk, "Too fast.")
            filing.file_system_report(self.run.pk, "Held.")
            self.add_report(Case.objects.get(), [], holds=True)

    @rule()
    def step(self):
        kinds = [(self.attestations, self.attest), (self.reports, self.report), (self.uploads, self.upload)]
        cases, file = self.rng.choices(kinds, self.appetite)[0]
        live = [case for case in cases if case.moves()]
        self.taken["steps"] += 1
        if not live or self.rng.random() < 0.5 / len(live):
            file()
        elif self.rng.random() < 0.15:
            self.act_out_of_turn(self.rng.choice(cases))
        else:
            case = self.rng.choice(live)
            weights = {action: ENDS_A_CASE if action == "withdraw" else 1 for action in case.moves()}
            weights |= {"approve": 4} if isinstance(case, Upload) and "approve" in weights else {}
            if isinstance(case, Report):
                weights |= {action: 3 for action in ("dispute", "retract") if action in weights}
            self.act(case, self.rng.choices(list(weights), list(weights.values()))[0])

    def words(self):
        return f"text-{next(self.numbers)}-"

    def attest(self):
        author, text = self.rng.choice(self.members), self.words()
        self.attestations.append(Attestation(cast.attest(author, self.run, body=text).pk, [author], latest=text))
        self.taken["attestation", "file"] += 1

    def report(self):
        author, reason = self.rng.choice(self.members), self.rng.choice(["other", "comparability"])
        if self.rng.random() < 0.15:
            return self.correct_unreported()
        case = cast.report(author, self.run, reason=reason, detail=self.words())
        if joined := next((other for other in self.reports if other.reason == reason and other.state in OPEN), None):
            assert joined.number == case.pk
            joined.authors, joined.before = list({*joined.authors, author}), []
        else:
            self.add_report(case, [author])
        self.taken["report", "join" if joined else "file"] += 1
        return None

    def correct_unreported(self):
        action = self.rng.choice(list(CORRECTIONS))
        if not any(
            case.state == CORRECTIONS[action] or (not case.reason and case.state in OPEN) for case in self.reports
        ):
            draft = CorrectionDraft(action=action, notice=self.words().upper(), successor=self.runner_up.digest)
            model = self.add_report(filing.correct_run(self.moderators[0], self.run.uuid, draft, "").case, [])
            model.take(action)
            model.dispute = draft.notice
            self.log.append(action)

    def add_report(self, case, authors, holds=False):
        self.reports.append(Report(case.pk, authors, reason=case.reason, holds=holds, on_its_run=self.reports))
        return self.reports[-1]

    def figures(self, earlier=None):
        """With at least one that is new. A correction keeps, changes, drops and renames the others."""
        machine = self.rng.choice(["box", "box", "box", "Box"])
        kept = [ms for ms in (earlier or {}).values() if self.rng.random() < 0.6][:2]
        names = [name for (_, name), ms in (earlier or {}).items() if ms in kept]
        names = names if self.rng.random() < 0.8 else self.rng.sample("abc", len(kept))
        new = self.rng.sample([name for name in "abc" if name not in names], self.rng.randint(1, 3 - len(names)))
        return {
            (machine, name): ms
            for name, ms in zip(names + new, [*kept, *(next(self.numbers) for _ in new)], strict=True)
        }

    def send(self, earlier, figures):
        """Without figures it is a retraction."""
        fields = {"machine": next(iter(figures))[0]} if figures else {}
        if earlier is None:
            sent = cast.upload(self.members[0], table_of(figures), **fields)
        else:
            stored = Submission.objects.get(case=earlier.number)
            sent = cast.correct(stored, table_of(figures), **fields) if figures else cast.retract(stored, self.words())
        assert sent.faults == []
        return sent.case_id

    def upload(self):
        waited_for = [case.corrects for case in self.uploads if case.state in UNDECIDED]
        heads = [
            case
            for case in self.uploads
            if case.state == "approved" and not case.is_replaced and case not in waited_for
        ]
        earlier = self.rng.choice(heads) if heads and self.rng.random() < 0.6 else None
        if earlier and not earlier.public:
            figures, what = earlier.corrects.public, "restoration"
        elif earlier and self.rng.random() < 0.3:
            figures, what = {}, "retraction"
        else:
            figures, what = self.figures(earlier and earlier.public), "correction" if earlier else "file"
        place = earlier.place if earlier else next(self.numbers)
        self.uploads.append(
            Upload(self.send(earlier, figures), self.members[:1], latest=figures, place=place, corrects=earlier)
        )
        self.taken["submission", what] += 1

    def act(self, model, action):
        case, text = Case.objects.get(pk=model.number), None
        author = self.rng.choice(sorted(model.authors, key=str) or self.members)
        if action == "edit" and isinstance(model, Upload):
            rivals = [other for other in self.uploads if other is not model and other.state in (*UNDECIDED, "approved")]
            if model.corrects and model.corrects in [other.corrects for other in rivals]:
                return
            assert self.send(model, text := self.figures(model.latest)) == case.pk
        elif action == "edit":
            cast.edit(author, case, body=(text := self.words()))
        elif action in MEMBERS_ACTIONS:
            cast.decide(author, case, action)
        else:
            self.decide(case, action, notice := self.words().upper())
            self.log.append(action)
            if action == "dispute":
                model.dispute = notice
        if action == "undo" and isinstance(model, Report) and model.state == "disputed" and model.others("disputed"):
            self.taken["report", "one of two disputes undone"] += 1
        model.take(action, text)
        if action == "withdraw" and model.state in OPEN:
            model.authors.remove(author)
        self.taken[case.kind, action] += 1

    def decide(self, case, action, notice):
        moderator = next(other for other in self.moderators if other.pk != case.appealed_against_id)
        try:
            cast.decide(moderator, case, action, successor=self.runner_up.digest, notice=notice)
        except Refusal:
            if (
                Decision.objects.latest("pk").action != "recheck"
                or Case.objects.get(pk=case.pk).version == case.version
            ):
                raise
            cast.decide(moderator, case, action)  # having read the new preview
        for job in Job.objects.filter(kind="publish_submission", state="waiting"):
            run_job(job.pk)
        for upload in self.uploads:  # a new preview is a step too, and no decision before it can be undone
            if Decision.objects.filter(case=upload.number).latest("pk").action == "recheck":
                upload.before = []

    def act_out_of_turn(self, model):
        action = self.rng.choice([action for action in ACTIONS if action not in (*model.moves(), "edit")])
        actor = self.rng.choice(model.authors or self.members) if action in MEMBERS_ACTIONS else self.moderators[1]
        with pytest.raises(Refusal):
            cast.decide(actor, Case.objects.get(pk=model.number), action, successor=self.runner_up.digest)
        for upload in self.uploads:
            if Decision.objects.filter(case=upload.number).latest("pk").action == "recheck":
                upload.before = []

    @invariant()
    def the_site_agrees_with_the_model(self):
        caches["rates"].clear()
        client, cases = Client(), [*self.attestations, *self.reports, *self.uploads]
        assert dict(Case.objects.values_list("pk", "state")) == {case.number: case.state for case in cases}

        page, record = client.get(self.run.get_absolute_url()).text, client.get(f"/api/v1/runs/{self.run.uuid}")
        log = client.get("/api/v1/moderation/log?limit=100")
        public = sorted(case.public for case in self.attestations if case.public)
        assert sorted(item["body"] for item in record.json()["attestations"]) == public
        for text, shown in ((page, public), (record.text, public), (log.text, [])):
            assert sorted({f"text-{n}-" for n in range(100, next(self.numbers)) if f"text-{n}-" in text}) == shown
        assert [line["action"] for line in log.json()["decisions"]] == self.log[::-1]

        lifecycle, states = record.json()["lifecycle"], {case.state for case in self.reports}
        stated = [lifecycle["disputed"], lifecycle["retracted"], lifecycle["supersededById"]]
        assert [bool(value) for value in stated] == [state in states for state in CORRECTIONS.values()]
        if lifecycle["disputed"]:
            assert lifecycle["disputed"]["reason"] in [one.dispute for one in self.reports if one.state == "disputed"]
        is_held = any(case.holds and case.state in OPEN for case in self.reports)
        is_ranked = not (is_held or states & set(CORRECTIONS.values()))
        assert (record.json()["cohort"]["rank"], "Rank 1 in" in page) == (1 if is_ranked else None, is_ranked)
        assert record.json()["evidence"] == "reported"

        if source := self.members[0].sources.first():
            runs = client.get(f"/api/v1/runs?source={source.slug}&limit=200").json().get("runs", [])
            assert sorted(run["value"] / 1e6 for run in runs if run["rank"]) == ranked_figures(self.uploads)


def test_the_site_follows_the_model_through_every_action(run, runner_up, member, other, moderator, admin, monkeypatch):
    monkeypatch.setattr(limits, "NEW_ACCOUNT_DAILY_LIMIT", 1000)
    taken = Counter()

    def site():
        return Site(run, runner_up, [member, other], [moderator, admin], taken)

    walks = settings(max_examples=12, stateful_step_count=60, phases=[Phase.generate], derandomize=False, database=None)
    wanted = STEPS | {("submission", what) for what in ("correction", "retraction", "restoration")}
    wanted.add(("report", "one of two disputes undone"))
    for round_ in count():
        run_state_machine_as_test(seed(int.from_bytes(os.urandom(4)) if LONG_WALK else round_)(site), settings=walks)
        if taken["steps"] >= (LONG_WALK or (600 if wanted <= set(taken) else 2000)):
            break
    print(f"{taken['steps']:,} steps")
    assert wanted - set(taken) == set(), "the walk no longer takes every action"
