"""The home page, About, and what every list can do."""

import html
import re

import pytest
from django.core.management import call_command

from runs.site.catalog.corrections import dispute_run
from runs.site.models import Run, Survey
from tests.support import projects
from tests.support.pages import text_of
from tests.support.run_folders import published_set


def test_the_overview_has_an_example_for_each_job(sweep, surveys, member, moderator, client):
    published_set(member, moderator, {19: [50.0]}, title="A paper")
    job = projects.Job(member, moderator)
    job.send("r1")
    job.send("r2", projects.suite("r2", n3=2))
    found = client.get("/api/v1/overview").json()
    dispute_run(Run.objects.get(uuid=found["group"]["leaders"][0]["id"]).pk, "It ran alone.")
    assert (found["resultSet"]["title"], found["project"]["newest"]["slower"]) == ("A paper", 1)
    assert found["model"]["step"]["timings"]
    assert found["timings"] == sum(Survey.objects.values_list("rows", flat=True)) > 0
    assert found["group"]["leaders"][0]["id"] not in client.get("/api/v1/overview").text  # it is disputed now


def test_about_says_what_the_operator_set_as_text(db, client, settings):
    assert "SITE_CONTACT" in text_of(client.get("/about"))
    settings.SITE_OPERATOR, settings.SITE_CONTACT = "The <b>Lab</b>", "help@example.org"
    page = client.get("/about", {"again": 1})
    assert "The &lt;b&gt;Lab" in page.text
    assert 'href="mailto:help@example.org"' in page.text


def test_a_to_z_goes_by_the_names_shown_whatever_their_case_or_source(db, client, tmp_path):
    names = {"a": ["Zeta", "gelu_10", "gelu mul"], "b": ["gelu", "gelu_9", "Add"]}
    for source, own in names.items():
        rows = [f"{name},{name},NVIDIA L4,8,1.5" for name in own]
        (path := tmp_path / f"{source}.csv").write_text("\n".join(["operation,implementation,gpu,n,time (ms)", *rows]))
        call_command("import", str(path), "--source", source, "--yes")

    def listed(kind, **query):
        found = client.get(f"/api/v1/{kind}", {"limit": 2} | query).json()
        later = listed(kind, cursor=found["nextCursor"]) if found["nextCursor"] else []
        return [row["name"] for row in found[kind]] + later

    assert listed("operations") == ["Add", "gelu", "gelu_9", "gelu_10", "gelu mul", "Zeta"]
    assert [name[0] for name in listed("implementations")] == list("AggggZ")


@pytest.mark.parametrize(
    ("listed", "word"), [("operations", "RMS"), ("implementations", "LIGER"), ("sources", "bench")]
)
def test_a_list_is_filtered_and_sorted_across_its_pages(sweep, client, listed, word):
    def slugs(**query):
        found = client.get(f"/api/v1/{listed}", {"limit": 1} | query).json()
        later = slugs(**query | {"cursor": found["nextCursor"]}) if found["nextCursor"] else []
        return [row["slug"] for row in found[listed]] + later

    every = slugs()
    assert len(every) > 1
    assert slugs(sort="-name") == every[::-1]
    assert sorted(slugs(sort="newest")) == sorted(every)
    assert 0 < len(slugs(q=word)) < len(every)
    assert "None has all those words" in text_of(client.get(f"/{listed}", {"q": f"{word} %"}))


def test_each_point_of_an_operations_chart_leads_to_its_workload(sweep, client):
    charts = re.findall(r"(?s)<svg.*?</svg>", client.get("/operations/liger--rms-norm").text)
    links = {html.unescape(link) for chart in charts for link in re.findall(r'href="([^"]+)"', chart)}
    assert len(links) > 2
    assert {client.get(link).status_code for link in links} == {200}
