from playwright.sync_api import expect

from tests.support.browsing import faults_of, sign_in
from tests.support.samples import WIDE


def test_from_an_upload_through_preview_and_approval_to_the_runs_page(site, open_page):
    site.account("Ada")
    site.account("Mo", "moderator")
    member, moderator = sign_in(open_page(site, viewport={"width": 390, "height": 800}), "Ada"), open_page(site)

    member.get_by_role("link", name="Submit", exact=True).click()
    assert faults_of(member) == []
    member.get_by_label("Result files").set_input_files(
        {"name": "add.csv", "mimeType": "text/csv", "buffer": WIDE.encode()}
    )
    member.get_by_label("Licence").fill("CC-BY-4.0")
    member.get_by_label("Machine").fill("box-1")
    member.get_by_role("button", name="Send for review").click()
    expect(member.get_by_role("alert")).to_contain_text("which GPU it was run on")
    member.get_by_label("GPU").fill("NVIDIA L4")
    member.get_by_label("Operation").fill("vector add")
    member.get_by_role("button", name="Read them again").click()
    expect(member.get_by_text("6 new runs in 3 groups.")).to_be_visible()
    assert faults_of(member) == []

    sign_in(moderator, "Mo").get_by_role("link", name="Moderation", exact=True).click()
    moderator.get_by_role("link", name="Submission: results").click()
    expect(moderator.get_by_text("10.5 µs")).to_be_visible()
    assert faults_of(moderator) == []
    moderator.get_by_role("button", name="Approve").click()
    expect(moderator.get_by_text("Nothing is waiting.")).to_be_visible()

    member.reload()
    member.get_by_role("link", name="Triton").first.click()
    expect(member.get_by_role("heading", level=1)).to_have_text("Triton on NVIDIA L4 · box-1")
    expect(member.get_by_text("Measured and submitted by Ada.")).to_be_visible()
    expect(member.get_by_text("observation date not stated")).to_be_visible()
