import re
from dataclasses import replace
from uuid import UUID

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.importers.base import History
from runs.site.catalog.publish import publish
from runs.site.models import Run, Source
from runs.site.search.terms import read_terms
from runs.site.sources.editing import save_source
from tests.support.catalogue import entry
from tests.support.pages import text_of

pytestmark = pytest.mark.usefixtures("sweep")


@pytest.fixture
def ask(client):
    return lambda query, **more: client.get("/api/v1/search", {"q": query, **more}).json()


def test_what_a_family_lacks_is_said_once(client):
    for page in (client.get("/search", {"q": "rmsnorm on 4090"}), client.get("/kernels/rmsnorm", {"gpu": "rtx 4090"})):
        assert text_of(page).count("This site has no timing of RMSNorm on the RTX 4090.") == 1


def test_a_card_is_no_size_and_a_version_is_no_name(ask):
    assert ask("rmsnorm on 4090")["notAMatch"] == "This site has no timing of RMSNorm on the RTX 4090."
    assert [ask(query)["answer"] for query in ("rmsnorm H=4090", "llama 2.31")] == ["nearest", None]


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ("", 10),
        *(
            (spelling, 5)
            for spelling in ("rmsnorm", "RMSNorm", "rms_norm", "rms norm", "rms-norm", "ＲＭＳNorm", "rmsn")
        ),
        *((f"rmsnorm {spelling}", 5) for spelling in ("bfloat16", "torch.bfloat16", "dtype:bf16", "h100", "gpu:H100")),
        ("rmsnorm fp16", 0),
        ("rmsnorm b200", 0),
        ("rmsnorm h100 b200", 5),
        ("rmsnorm h100 pcie", 0),
        ("rmsnorm h100 40gb", 0),
        ("rmsnorm backward", 1),
        ("rmsnorm forward backward", 5),
        ("rmsnorm torch", 3),
        ("impl:torch impl:liger", 3),
        ("rmsnorm hidden=8192", 3),
        ("rmsnorm M=8192", 0),
        ("rmsnorm H=1000..2048", 2),
        ("rmsnorm H<=1024", 1),
        ("rmsnorm 2048x2048", 1),
        ("rmsnorm 2048 × 2048", 1),
        ("rmsnorm h100 mi300x 1024", 1),
        ("eps=0.000001", 5),
        ("source:kernelbench", 5),
        ("level 2 problem 31", 1),
        ("#31", 1),
        ("license:MIT", 5),
        ("license:apache", 0),
        ("evidence:reported", 10),
        ("evidence:verified", 0),
    ],
)
def test_a_query_finds_its_groups(ask, query, total):
    assert ask(query)["total"] == total


def test_the_exact_name_comes_first_with_its_winner_margin_and_verdict(ask):
    result = ask("rmsnorm 8192 forward")
    first, second = result["groups"]
    assert (first["operation"]["name"], second["operation"]["name"]) == ("rms_norm", "fused_add_rms_norm")
    assert (first["leaders"][0]["implementation"], first["margin"], first["verdict"]) == ("liger", 2, "ahead")
    assert [(chip["label"], chip["without"]) for chip in result["terms"]] == [
        ("operation rmsnorm", "8192 forward"),
        ("size 8192", "rmsnorm forward"),
        ("pass forward", "rmsnorm 8192"),
    ]


def test_following_a_facet_gives_its_count(ask):
    publish([entry(native=False), entry("other", native=False, source="second")])
    values = [value for query in ("", "h100", "rmsnorm") for facet in ask(query)["facets"] for value in facet["values"]]
    assert len(values) > 15
    assert [ask(value["query"])["total"] for value in values] == [value["count"] for value in values]


@pytest.mark.parametrize("sizes", ["H=4096", "hidden=4096", "2048x4096"])
def test_a_size_that_nobody_measured_gets_its_neighbours_and_no_match(ask, client, sizes):
    query = f"op:liger--rms-norm forward {sizes}"
    result = ask(query)
    assert (result["total"], result["groups"]) == (0, [])
    assert [near["side"] for near in result["nearest"]] == ["smaller", "larger"]
    assert "Not a match, larger: H is 8192, not 4096." in text_of(client.get("/search", {"q": query}))


def test_a_tensors_shape_is_matched_in_order(ask, run):
    shape = [128, 64, 128, 128]
    assert run.group.key in [group["comparisonKey"] for group in ask(f"shape:{shape}")["groups"]]
    assert ask("64x128x128x128")["total"] == 0


@pytest.mark.parametrize(
    ("query", "suggestion"),
    [
        ("rmsnrom h100", "rmsnorm h100"),
        ("gpuu:h100", "gpu:h100"),
        ("rmsnorm impl:ligr", "rmsnorm impl:liger"),
        ("gpu:h10o", "gpu:h100"),
        ("zzzzzz", None),
        ("rmsnorm fp16 backward", "rmsnorm backward"),
    ],
)
def test_a_typo_gets_a_suggestion(ask, query, suggestion):
    assert (ask(query)["total"], ask(query)["suggestion"]) == (0, suggestion)


@pytest.mark.parametrize(
    ("sentence", "same_as", "ignored"),
    [
        ("rmsnorm backward hidden size 8192 h100", "rmsnorm backward H=8192 h100", []),
        ("fastest rmsnorm backward pass at 8192.", "rmsnorm backward 8192", []),
        ("What's LigerRMSNorm like (hidden_dim: 8k)?", "liger rmsnorm H=8192", []),
        ("level 2, problem 31", "level:2 #31", []),
        ("rmsnorm zzzzzz h100", "rmsnorm h100", ["zzzzzz"]),
        ("rmsnorm 1024 on an h100 sxm", "rmsnorm 1024 hbm3", []),
        ("lambda labs", "source:kernelbench pcie", []),
        ("modal", "source:kernelbench hbm3", []),
    ],
)
def test_plain_words_find_what_filters_do_and_say_what_was_ignored(ask, sentence, same_as, ignored):
    found, filtered = ask(sentence), ask(same_as)
    assert (found["groups"], found["ignored"]) == (filtered["groups"], ignored)
    assert found["groups"]


def test_a_slip_in_a_word_that_can_be_done_without_gets_results_and_a_suggestion(ask):
    assert [ask("rmsnorm bakward")[name] for name in ("total", "ignored", "suggestion")] == [
        5,
        ["bakward"],
        "rmsnorm backward",
    ]


def test_a_bare_size_that_nobody_measured_lies_along_the_axis_that_was_swept(ask):
    assert [near["differs"] for near in ask("rmsnorm forward 3000")["nearest"][:2]] == [
        "H is 2048, not 3000",
        "H is 8192, not 3000",
    ]


def test_a_short_id_names_its_run_and_one_that_runs_share_lists_their_groups(client, ask):
    short_ids = {
        run: re.search(r"run (\S+…)", text_of(client.get(run.get_absolute_url())))[1] for run in Run.objects.all()
    }
    assert {run: ask(short)["goTo"] for run, short in short_ids.items()} == {
        run: run.get_absolute_url() for run in short_ids
    }
    history = [History(UUID(f"01a03f0e-f6d3-7000-8000-00000000000{n}"), timezone.now()) for n in (1, 2)]
    publish(replace(entry(title=title), history=own) for title, own in zip(("Add", "Mul"), history, strict=True))
    assert [group["operation"]["name"] for group in ask("run 01a03f0e-f6d3…")["groups"]] == ["Add", "Mul"]


def test_an_id_digest_or_file_name_goes_straight_to_its_page(client, run):
    page, operation = run.get_absolute_url(), run.group.operation.get_absolute_url()
    for query in (run.uuid, run.digest, run.digest[:30] + "…", run.digest[7:], f"https://example.org{page}"):
        assert client.get("/search", {"q": query}).url == page
    for query in ("31_Conv2d_Min_Add_Multiply.py", "KernelBench/level2/31_Conv2d_Min_Add_Multiply.py", run.group.key):
        assert client.get("/search", {"q": query}).url.startswith(operation)


def test_groups_with_only_failed_runs_are_found_and_come_last(ask):
    publish([entry(ns=None, status="timeout"), entry("b")])
    assert [group["size"] for group in ask("op:add")["groups"]] == [1, 0]


def test_a_withdrawn_source_leaves_results_facets_and_suggestions(ask):
    source = Source.objects.get(slug="local")
    source.may_redistribute = False
    save_source(source)
    assert (ask("rmsnorm")["total"], ask("rmsnrom")["suggestion"], ask("rmsn")["total"]) == (0, None, 0)
    assert "rms_norm" not in str(ask(""))


def test_pages_of_results_hold_each_group_once_and_say_when_they_are_partial(ask, monkeypatch):
    first = ask("", limit=6)
    keys = [group["comparisonKey"] for page in (first, ask("", cursor=first["nextCursor"])) for group in page["groups"]]
    assert len(keys) == len(set(keys)) == 10
    monkeypatch.setattr("runs.site.search.candidates.MAX_CANDIDATES", 2)
    assert (first["partial"], ask("rmsnorm")["partial"]) == (False, True)


@pytest.mark.parametrize("parameters", [{"q": "x" * 501}, {"cursor": "?"}, {"limit": "0"}])
def test_a_query_past_a_limit_is_a_400_that_keeps_what_was_typed(client, parameters):
    assert client.get("/api/v1/search", parameters).json()["code"] == "invalid_request"
    page = client.get("/search", parameters)
    assert page.status_code == 400
    assert parameters.get("q", "") in page.text


PIECES = "gpu: dtype: pass: source: impl: op: evidence: license: level: shape: "
PIECES += "H = >= .. [ ] , x k % _ \" ' < & rmsnorm h100 0 4096"
pieces = st.sampled_from([*PIECES.split(), " ", " ", "9" * 20, "sha256:", ".py"]) | st.text(max_size=3)


@settings(max_examples=300)
@given(st.lists(pieces, max_size=8).map("".join))
def test_any_query_gets_results_or_a_400(client, query):
    assert client.get("/search", {"q": query}).status_code in (200, 400)


def test_too_many_terms_are_named_as_the_cause(ask):
    assert "at most 30 terms" in ask("rmsnorm " * 31)["faults"][0]


@pytest.mark.parametrize(
    "typed",
    [
        "op:kernelbench-l2-77-convtranspose3d-scale",
        "op:3d-l1-top-2",
        "impl:rotary-p2",
        "gpu:nvidia-h100-80gb-hbm3",
        'machine:"kb batch 8"',
        "mode=p2",
        "kernelbench-l1-19-relu",
        "liger--rotary-embedding",
    ],
)
def test_a_name_that_is_given_exactly_is_not_reworded(typed):
    assert [term.typed for term in read_terms(f"fwd {typed} 8")] == ["fwd", typed, "8"]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("rmsnorm zzzzzz h100", "This takes no account of “zzzzzz”."),
        ("rmsnorm on a tpu without bias", "This takes no account of “tpu” and “not bias”."),
        ("rmsnorm on an mi300x", "This site has no timing of RMSNorm on the MI300X"),
        ("falcon 40b", "That model is not here."),
        ("Why is my rmsnorm only reaching 900 GB/s on an H100?", None),
    ],
)
def test_an_answer_that_leaves_out_a_word_that_matters_says_so_at_its_top(ask, client, query, said):
    page = text_of(client.get("/search", {"q": query}))
    assert (f"Not a match. {said}" in page) if said else ("Not a match" not in page)
    assert bool(ask(query)["notAMatch"]) == bool(said)


def test_a_library_can_be_asked_for_or_ruled_out(ask):
    def libraries(query):
        return {row["library"].split("_")[0] for row in ask(query)["leads"][0]["kernel"]["results"]}

    assert libraries("rmsnorm") > libraries("liger rmsnorm") == {"liger"}
    assert libraries("rmsnorm without liger") == libraries("rmsnorm") - {"liger"}
    assert ask("rmsnorm without liger")["groups"] == []


def test_a_broad_question_gets_a_row_for_each_operation(ask, client):
    publish([entry(native=False)])  # its group has no source
    assert client.get("/search").status_code == 200
    rows = ask("h100")["operations"]
    assert len({row["group"]["operation"]["slug"] for row in rows}) == len(rows) == ask("h100")["operationCount"]
    assert [ask(row["query"])["total"] for row in rows] == [row["count"] for row in rows]
    assert client.get("/search", {"q": "h100"}).text.count('class="result"') == 1


@pytest.mark.parametrize(
    ("word", "name"), [("rmsnorm", "rms_norm"), ("RMS-Norm", "rms_norm"), ("convolution", "Conv2d")]
)
def test_lists_are_filtered_by_the_same_names(client, word, name):
    assert name in client.get("/api/v1/operations", {"q": word}).text
    assert name in client.get("/api/v1/records", {"q": word}).text
