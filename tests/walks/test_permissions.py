"""Every route and action, for every kind of person. A route or method that is missing here fails the tests."""

from functools import partial
from itertools import product

import pytest
from django.db import transaction

from attestations.models import Case
from attestations.moderation.machine import PARTIES, TRANSITIONS, WRITING_ACTIONS
from attestations.moderation.transitions import Party
from tests.support import cast, projects
from tests.support.permissions import DECISION_ROUTES, DECISIONS, OWN_ROUTES, PEOPLE, RULES, table
from tests.support.world import TEMPLATES, World

TABLE = list(table())


@pytest.fixture
def world(run, runner_up, surveys, tmp_path):
    return World(run, runner_up, tmp_path)


def test_every_route_is_in_the_table():
    assert {row[0] for row in TABLE} | set(DECISION_ROUTES) == set(TEMPLATES)


def test_every_decision_is_in_the_table():
    listed = {(kind, action) for kind, actions in DECISIONS.items() for action in actions}
    decisions = [step for step in TRANSITIONS if step.action not in WRITING_ACTIONS and step.party is not Party.SYSTEM]
    assert listed == {(step.kind, step.action) for step in decisions}


def test_nobody_takes_a_step_that_is_the_sites_own(world):
    names = {"case_id": str(Case.objects.open().get(kind="submission").pk)}
    for action, who, route in product(("recheck", "give_up", "publish_trusted"), PEOPLE, DECISION_ROUTES):
        assert world.ask(who, route, "POST", {"action": action, "version": 1}, names)[1] == 0, (action, who, route)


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


@pytest.mark.parametrize("kind", DECISIONS)
def test_each_decision_is_made_only_by_those_the_table_names(world, kind):
    for action in DECISIONS[kind]:
        with transaction.atomic():  # a new world for each would take far longer
            check_decision(world, kind, action)
            transaction.set_rollback(True)


def check_decision(world, kind, action):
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
        assert [world.ask(who, "own_case", "POST", body)[1] for who in PEOPLE] == [0] * len(PEOPLE), action
    elif action == "appeal":
        rules = {"own_case": "own_write", "api_decisions": "api_appeal"}
    else:
        rules = {"own_case": "own_take_back", "api_decisions": "api_take_back"}
    for route, rule in rules.items():
        expected = [(status, int(status in ("201", "302"))) for status in RULES[rule].split()]
        assert [world.ask(who, route, "POST", body) for who in PEOPLE] == expected, (action, route)
