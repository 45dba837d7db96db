"""The page where a visitor checks their own speedup."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from kernelindex.web.caching import public_page
from kernelindex.web.forms import Form, ManyFiles, OneFile, form_page, submit
from kernelindex.web.throttles import SiteThrottle
from runs.evidence.gpus import KNOWN_GPUS
from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.importers.kernelbench.precisions import PRECISIONS
from runs.scoring.tables import summary_rows
from runs.site.score.published import published_baselines
from runs.site.score.requests import ScoreRequest, score_request


class ScoreForm(Form):
    level = forms.ChoiceField(label="KernelBench level", choices=[("", "Choose"), *((n, n) for n in INDEXED_LEVELS)])
    results = forms.Field(label="Your eval_results.json", required=False, widget=OneFile)
    problem = forms.CharField(
        label="Or one problem", required=False, help_text="Its number or file name, such as 19_ReLU.py."
    )
    time = forms.CharField(label="Its time", required=False, help_text="With its unit, such as 1.2 ms.")
    gpu = forms.CharField(
        label="Your GPU", required=False, help_text="Where no file names it.", widget=forms.TextInput({"list": "gpus"})
    )
    dtype = forms.ChoiceField(
        label="Timed in", required=False, choices=[("", "Not stated"), *((name, name) for name in PRECISIONS)]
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
    published = [(baseline.id, baseline.label) for baseline in published_baselines().baselines]
    form.fields["published"].widget.choices = [("", "None"), *published]

    def show(fields: dict[str, Any]) -> HttpResponse:
        SiteThrottle("score").allow_request(request)
        result = score_request(request, {name: fields[name] for name in ScoreRequest.model_fields})
        header, *rows = summary_rows(result)
        summaries = [(label, zip(header[1:], cells, strict=True)) for label, *cells in rows]
        problems = [
            (problem, [(result.against[kind].label, item) for kind, item in problem.speedups.items()])
            for problem in result.results
        ]
        context = {"score": result, "header": header, "summaries": summaries, "problems": problems}
        context["publishing"] = "?" + urlencode(
            {name: fields[name] for name in ("level", "gpu", "dtype") if fields[name]}
        )
        return render(request, "score/score_result.html", context)

    context = {"form": form, "gpus": KNOWN_GPUS, "twin": reverse("api_score")}
    return submit(form, show) or render(request, "score/score.html", context, status=form.status)
