import json

from django.core.management import call_command


def test_the_benchmark_states_each_figure_against_the_floor(capsys):
    call_command("benchmark", runs=200, samples=5, json=True)
    floor, *others = json.loads(capsys.readouterr().out)
    assert [(figure["name"], figure["target"]) for figure in others] == [
        ("Run page, first visit", 8),
        ("Run page, repeat visit", 2),
        ("Run JSON, first visit", 5),
        ("Search, each one new", 10),
    ]
    assert all(figure["times_floor"] == figure["median_ms"] / floor["median_ms"] for figure in others)
