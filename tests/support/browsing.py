import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.cast import PASSWORD

OPERATION = "kernelbench-l2-31-conv2d-min-add-multiply"


@contextmanager
def launched():
    """Its event loop keeps Django's queries out of this thread while it runs."""
    # The headless shell is the same engine without the browser's own interface, and takes a third of the time.
    path = shutil.which("chromium-headless-shell") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "the browser tests need chromium on PATH"
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


def sign_in(page, name):
    page.goto("/accounts/login/")
    page.get_by_label("Email").fill(f"{name.lower()}@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def leader_and_runner_up(program):
    runs = program.get(f"/api/v1/runs?operation={OPERATION}").json()["runs"]
    return [run["id"] for run in sorted(runs, key=lambda run: run["rank"])]


def faults_of(page):
    """What axe finds, and whether anything overflows."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false}).then(found => found.violations)")
    faults = [f"{page.url}: {item['id']}: {item['nodes'][0]['html'][:120]}" for item in violations]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        faults.append(f"{page.url}: overflows")
    return faults


def send_files(page, table=None, **labelled):
    if table:
        page.get_by_label("Result files").set_input_files(
            {"name": "r.csv", "mimeType": "text/csv", "buffer": table.encode()}
        )
    for label, text in labelled.items():
        page.get_by_label(label).fill(text)
    page.get_by_role("button", name="Send for review").click()


def approve_next(moderator, member):
    """The member is on the submission's page."""
    moderator.goto("/moderation/next")
    moderator.get_by_role("button", name="Approve").click()
    expect(moderator.get_by_text("Nothing is waiting.")).to_be_visible()
    member.reload()
    expect(member.get_by_text("Published.", exact=True)).to_be_visible()
