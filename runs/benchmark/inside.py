"""The benchmark's steps inside its throwaway site."""

import json
import random

from django.db import connection
from django.db.models import Max
from django.test import Client

from kernelindex.accounts.members import create_account
from kernelindex.accounts.models import Role, User
from runs import hooks
from runs.models import Run, Source


def is_empty() -> None:
    print(json.dumps(not (Source.objects.exists() or User.objects.exists())))


def finish(runs: int) -> None:
    for add in hooks.synthetic_data:
        add(runs)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, on a site that grew more slowly


def sample(count: int) -> None:
    """Runs picked evenly from the catalogue, so that large groups and popular operations weigh as they should."""
    last = Run.objects.aggregate(last=Max("pk"))["last"]
    picked = Run.objects.filter(pk__in=random.Random(0).sample(range(1, last + 1), count)).order_by("digest")
    moderator = User.objects.filter(role=Role.MODERATOR).first() or create_account(
        "synthetic@example.org", role=Role.MODERATOR
    )
    (browser := Client()).force_login(moderator)
    runs = [(str(run_id), slug) for run_id, slug in picked.values_list("uuid", "group__operation__slug")]
    print(json.dumps({"runs": runs, "last": last, "cookie": f"sessionid={browser.cookies['sessionid'].value}"}))
