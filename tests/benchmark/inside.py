"""The benchmark's steps inside its throwaway site."""

from contextlib import closing

from django.db import connection
from django.test import Client

from kernelindex.accounts.keys import create_key
from kernelindex.accounts.members import create_account
from kernelindex.accounts.models import Role, User
from kernelindex.accounts.permissions import scopes_for
from runs.importers.kernelbench.starter import starter_entries
from runs.site.catalog.publish import publish
from runs.site.sets.publishing import collect_baselines
from tests.benchmark import cases
from tests.benchmark.history import add_synthetic_project
from tests.benchmark.loads import loads, under_load
from tests.benchmark.measure import Browser, latencies, requests_per_second
from tests.benchmark.pages import pages
from tests.support.throwaway import peak_megabytes


def finish(runs: int) -> None:
    publish(starter_entries())  # a curated source's runs have more to show
    collect_baselines()
    cases.add_synthetic_cases(runs)
    add_synthetic_project(runs)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # as autovacuum would have, on a site that grew more slowly


def measure(port: int, server: int, runs: int, samples: int, load_seconds: float) -> dict[str, object]:
    admin = User.objects.filter(role=Role.ADMIN).first() or create_account("synthetic@example.org", role=Role.ADMIN)
    (client := Client()).force_login(admin)
    admin.api_keys.all().delete()
    key, found = create_key(admin, "benchmark", scopes_for(admin)), pages(runs, samples, admin)
    credentials = {"Cookie": f"sessionid={client.cookies['sessionid'].value}", "Authorization": f"Bearer {key}"}
    with closing(Browser(port, credentials)) as browser:
        figures = latencies(browser, found, samples)
        rates = {page.name: requests_per_second(browser, page, samples) for page in found if page.is_hot}
        megabytes = peak_megabytes(server)
        costly = loads(*cases.large_set(admin), credentials["Authorization"]) if load_seconds else []
        loaded = [under_load(browser, found[:2], load, load_seconds) for load in costly]
    memory = {"webMegabytes": megabytes, "webMegabytesUnderLoad": peak_megabytes(server)}
    return {"figures": figures, "requestsPerSecond": rates, "underLoad": loaded, **memory}
