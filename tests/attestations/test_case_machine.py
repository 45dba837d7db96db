"""Random people do random things to cases. After each step, the log alone must explain everything."""

from collections import Counter
from contextlib import suppress

from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from attestations.models import Case
from attestations.moderation.machine import PARTIES, WRITING_ACTIONS, Party, Position, possible
from attestations.moderation.steps import position_of
from attestations.vocabulary import AttestationType, State
from kernelindex.refusals import Refusal
from runs.records.build import run_record
from tests.support import cast

ACTIONS = sorted(action.value for action in PARTIES if action not in WRITING_ACTIONS)
MEMBERS = st.integers(0, 1)


def replay(case):
    """The state and public text that a case's decisions lead to, by the table of transitions."""
    state, published, appealed, contributors = "", None, False, set()
    for number, decision in enumerate(case.decisions.all(), 1):
        step = possible(Position(case.kind, state, published is not None, appealed, len(contributors)))[decision.action]
        state = step.target or state
        assert (decision.version, decision.to_state) == (number, state)
        author = decision.revision.contribution_id if decision.revision else None
        if decision.action in WRITING_ACTIONS:
            contributors.add(author if case.kind == "report" else 0)
        appealed |= decision.action == "appeal"
        if decision.action == "approve":
            published = decision
        elif decision.action in ("hide", "withdraw"):
            published = None
        if decision.action == "withdraw":
            contributors.discard(case.contributions.get(author=decision.actor).pk)
    return state, number, appealed, published.revision if published else None


def test_every_state_follows_from_the_log_and_no_attestation_changes_the_evidence(run, runner_up, moderator, admin):
    members, reached = [cast.person("Ada"), cast.person("Bo")], Counter()

    class Cases(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.transaction = transaction.atomic()
            self.transaction.__enter__()

        def teardown(self):
            transaction.set_rollback(True)
            self.transaction.__exit__(None, None, None)

        @initialize(kind=st.sampled_from(AttestationType))
        def start(self, kind):
            self.cases = [cast.attest(members[0], run, type=kind, observed_ns=3_540_000), cast.report(members[0], run)]

        @precondition(lambda self: len(self.cases) < 4)
        @rule(who=MEMBERS, reports=st.booleans(), words=st.sampled_from("ab"))
        def file(self, who, reports, words):
            with suppress(Refusal):
                case = (
                    cast.report(members[who], run, detail=words)
                    if reports
                    else cast.attest(members[who], run, body=words)
                )
                self.cases = list(dict.fromkeys([*self.cases, case]))

        @rule(rng=st.randoms(use_true_random=True), steps=st.integers(1, 3))
        def act_in_turn(self, rng, steps):
            case = rng.choice(self.cases)
            for _ in range(steps):
                case = Case.objects.get(pk=case.pk)
                if actions := sorted(set(possible(position_of(case))) - {"join"}):
                    action = rng.choice(actions)
                    authors = [item.author for item in case.contributions.all()]
                    actor = rng.choice([moderator, admin] if PARTIES[action] is Party.MODERATOR else authors)
                    self.act(actor, case, action, str(rng.random()))

        @rule(index=st.integers(0, 3), who=st.integers(0, 2), action=st.sampled_from(ACTIONS))
        def act_out_of_turn(self, index, who, action):
            self.act([*members, moderator][who], self.cases[index % len(self.cases)], action, "")

        def act(self, actor, case, action, words):
            with suppress(Refusal):
                if action == "edit":
                    case = cast.edit(actor, case, body=words)
                else:
                    case = cast.decide(actor, case, action, successor=runner_up.digest)
                reached[case.state] += 1

        @invariant()
        def the_log_explains_everything(self):
            public, states = [], []
            for case in Case.objects.order_by("pk"):
                state, version, appealed, published = replay(case)
                assert (case.state, case.version, case.was_appealed) == (state, version, appealed)
                public += [published.body] if published else []
                states += [state] if case.kind == "report" else []
            record = run_record(run.uuid, run.observed_at.date())
            assert [item.body for item in record.attestations] == public
            lifecycle = record.lifecycle
            corrections = {
                "disputed": lifecycle.disputed,
                "retracted": lifecycle.retracted,
                "superseded": lifecycle.superseded_by_id,
            }
            assert {name: int(bool(value)) for name, value in corrections.items()} == {
                name: states.count(name) for name in corrections
            }
            assert record.evidence == "reported"
            assert record.cohort.rank == (None if {"retracted", "superseded"} & set(states) else 1)

    run_state_machine_as_test(Cases, settings=settings(max_examples=25, stateful_step_count=16))
    assert set(reached) == set(State.values), "the walk no longer reaches every state"
