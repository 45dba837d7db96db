import json

from django.core.management import call_command


def test_the_benchmark_states_each_figure_against_the_floor(capsys):
    call_command("benchmark", runs=300, samples=5, json=True)
    report = json.loads(capsys.readouterr().out)
    floor, *others = report["figures"]
    assert [figure["target"] for figure in others] == [8, 2, 5, 10, None, 15, 15, 15]
    assert all(figure["timesFloor"] == figure["medianMs"] / floor["medianMs"] for figure in others)
    assert report["import"]["seconds"] > 0 < report["import"]["parsingSeconds"]
