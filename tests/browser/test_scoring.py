import json

from playwright.sync_api import expect

from tests.support.browsing import faults_of
from tests.support.catalogue import RELU, SIGMOID, stats, timing_file
from tests.support.samples import sample


def test_a_visitor_scores_a_file_and_copies_the_table(site, open_page, tmp_path):
    (results := tmp_path / "eval_results.json").write_text(
        json.dumps({"19": sample(5.0), "21": sample(4.0), "22": sample(5.0)})
    )
    baseline = timing_file(
        tmp_path, {RELU: stats(10), SIGMOID: stats(10), "22_Tanh.py": stats(10, hardware="NVIDIA L4")}
    )
    page = open_page(site, viewport={"width": 390, "height": 800})
    page.goto("/")
    page.get_by_role("link", name="Check a speedup").first.click()
    assert faults_of(page) == []
    page.get_by_label("KernelBench level").select_option("1")
    page.get_by_label("Your eval_results.json").set_input_files(results)
    page.get_by_label("Your own timing files").set_input_files(baseline)
    page.get_by_role("button", name="Score").click()

    expect(page.get_by_text("The baseline came from another GPU").first).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="strict")).to_contain_text("2.5000")
    expect(page.get_by_text("2.00×: on a problem with an advisory")).to_be_visible()
    page.get_by_text("Markdown", exact=True).click()
    assert faults_of(page) == []
    page.get_by_role("button", name="Copy Markdown").click()
    assert "| PyTorch eager, strict | 2 of 100 | 2.5000 |" in page.evaluate("navigator.clipboard.readText()")
