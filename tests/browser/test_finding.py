import pytest
from playwright.sync_api import expect

from tests.support.samples import LIGER_HEADER, liger_row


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
    page.get_by_role("button", name="Compare the ticked runs").click()
    expect(page.get_by_text("They differ in: workload.")).to_be_visible()


@pytest.mark.parametrize("scripts", [True, False], ids=["with JavaScript", "without JavaScript"])
def test_ticks_survive_paging_and_a_new_search_and_can_be_taken_back(filled, open_page, scripts):
    page = open_page(filled, java_script_enabled=scripts)
    page.goto("/search?q=rmsnorm+forward&limit=1")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("group", name="Ticked before").get_by_label("far_too_long").uncheck()
    page.get_by_label("Compare liger").check()
    page.get_by_role("button", name="First page").click()
    expect(page.get_by_label("Compare liger")).to_be_checked()
    expect(page.get_by_label("Compare torch")).not_to_be_checked()
    page.get_by_role("searchbox").fill("level 2 problem 31 h100")
    page.keyboard.press("Enter")
    page.get_by_label("Compare PyTorch eager").check()
    if scripts:
        page.get_by_role("link", name="Conv2d Min Add Multiply").click()
        expect(page.get_by_label("Compare PyTorch eager")).to_be_checked()
    page.get_by_role("button", name="Compare the ticked runs").click()
    expect(page.get_by_label("Keep liger")).to_have_count(2)
    expect(page.get_by_role("checkbox")).to_have_count(3)
