"""Check my speedup."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt

from kernelindex.web.caching import public_page
from kernelindex.web.forms import Form, ManyFiles, form_page, submit
from kernelindex.web.throttles import throttle
from runs.evidence.gpus import KNOWN_GPUS
from runs.evidence.quantities import quantity
from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.rendering.charts import share_chart
from runs.rendering.text import ratio
from runs.scoring.published import published_baselines
from runs.scoring.requests import ScoreRequest, score_request
from runs.scoring.scorecard import Score, ScoredProblem
from runs.scoring.tables import summary_rows
from runs.views.group_text import VERDICT_LABELS
from runs.views.trust_text import cautions, folded_checks


class ScoreForm(Form):
    level = forms.ChoiceField(label="KernelBench level", choices=[("", "Choose"), *((n, n) for n in INDEXED_LEVELS)])
    results = forms.Field(label="Your eval_results.json", required=False, widget=forms.FileInput)
    problem = forms.CharField(
        label="Or one problem", required=False, help_text="Its number or file name, such as 19_ReLU.py."
    )
    time = forms.CharField(label="Its time", required=False, help_text="With its unit, such as 1.2 ms.")
    gpu = forms.CharField(
        label="Your GPU", required=False, help_text="Where no file names it.", widget=forms.TextInput({"list": "gpus"})
    )
    baseline = forms.Field(
        label="Your own timing files",
        required=False,
        widget=ManyFiles,
        help_text="From the same machine, which is best. The compiled one has “compile” in its name.",
    )
    published = forms.CharField(label="Or a published baseline", required=False, widget=forms.Select)


@csrf_exempt  # it changes nothing, and so a visitor needs no cookie
@form_page
@public_page
def page(request: HttpRequest) -> HttpResponse:
    form = ScoreForm(request.POST, request.FILES) if request.method == "POST" else ScoreForm()
    form.fields["published"].widget.choices = [
        ("", "None"),
        *((b.id, b.label) for b in published_baselines().baselines),
    ]

    def show(fields: dict[str, Any]) -> HttpResponse:
        throttle(request, "score")
        result = score_request(request, {name: fields[name] for name in ScoreRequest.model_fields})
        return render(request, "runs/score_result.html", _text(result))

    context = {"form": form, "gpus": KNOWN_GPUS, "twin": "/api/v1/score"}
    return submit(form, show) or render(request, "runs/score.html", context, status=form.status)


def _text(score: Score) -> dict[str, Any]:
    header, *rows = summary_rows(score)
    curves = {f"against {result.label}": result.curve for result in score.against.values()}
    curves[f"against {score.label}, strict"] = score.strict.curve
    return {
        "score": score,
        "is_single": score.problems == 1,
        "summaries": [(row[0], list(zip(header[1:], row[1:], strict=True))) for row in rows],
        "header": header,
        "chart": share_chart(
            curves, "p: the speedup to beat", "fast_p from 0 to 2. The table above has its main figures."
        ),
        "taken_out": [
            (result, [(item, ratio(item.speedup)) for item in result.taken_out]) for result in score.against.values()
        ],
        "problems": [_problem(problem, score) for problem in score.results],
    }


def _problem(problem: ScoredProblem, score: Score) -> dict[str, Any]:
    return {
        "problem": problem,
        "time": quantity(problem.observed_ns) if problem.observed_ns else problem.status.replace("_", " "),
        "speedups": [
            (
                ratio(item.speedup),
                score.against[kind].label,
                quantity(item.baseline_ns),
                VERDICT_LABELS[item.verdict].lower(),
            )
            for kind, item in problem.speedups.items()
        ],
        "cautions": cautions(problem.checks, problem.advisories),
        "checks": folded_checks(problem.checks) if problem.observed_ns else "",
    }
