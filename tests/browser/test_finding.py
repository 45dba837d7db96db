import pytest
from playwright.sync_api import expect

from tests.support.browsing import faults_of
from tests.support.samples import LIGER_HEADER, liger_row

PAGES = """/ /search /search?q=rmsnorm+H=3000 /search?q=rmsnrom+gpuu:h100 /operations /operations/liger--rms-norm
/records /implementations /implementations/liger--liger /gpus /gpus/nvidia-h100-80gb-hbm3 /sources /sources/kernelbench
/compare /methodology /api/v1/docs /moderation/log /operations/none"""


@pytest.fixture
def filled(site, tmp_path):
    times = {1024: (0.2, 0.1), 4096: (0.3, 0.6)}
    names = ("liger", "torch_with_a_name_that_is_far_too_long_for_a_narrow_screen")
    rows = [
        liger_row(name, ms, size=size) for size, pair in times.items() for name, ms in zip(names, pair, strict=True)
    ]
    (tmp_path / "liger.csv").write_text(LIGER_HEADER + "".join(rows) + liger_row(ms=96, size=1024, metric="memory"))
    site.command("import", str(tmp_path / "liger.csv"))
    return site


@pytest.mark.parametrize(("width", "theme"), [(390, "dark"), (1280, "light")])
def test_every_kind_of_page_passes_axe_and_fits(filled, open_page, width, theme):
    page, faults = open_page(filled, viewport={"width": width, "height": 800}, color_scheme=theme), []
    runs = [run["id"] for run in page.request.get("/api/v1/runs").json()["runs"]]
    for path in [*PAGES.split(), f"/runs/{runs[-1]}", *(f"/compare?run={runs[n]}&run={runs[-1]}" for n in (0, -2))]:
        page.goto(path)
        faults += faults_of(page)
    assert faults == []


def test_from_a_question_to_a_comparison_without_javascript(filled, open_page):
    page = open_page(filled, java_script_enabled=False, viewport={"width": 390, "height": 700})
    page.goto("/")
    page.get_by_role("searchbox").fill("rmsnrom h100 4096 forward")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="rmsnorm h100 4096 forward").click()
    expect(page.get_by_text("liger wins.")).to_be_in_viewport()
    page.get_by_role("link", name="rms_norm").click()
    expect(page.get_by_text("between H = 1024 and 4096")).to_be_visible()
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare the ticked runs").click()
    expect(page.get_by_text("liger is the fastest.")).to_be_visible()
    page.get_by_role("searchbox").fill("rmsnorm 1024")
    page.keyboard.press("Enter")
    page.get_by_label("Compare liger").check()
    page.get_by_role("button", name="with the 2 picked before").click()
    expect(page.get_by_text("They differ in: workload.")).to_be_visible()
