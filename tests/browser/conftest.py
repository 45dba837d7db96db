import pytest
from playwright.sync_api import expect

from tests.support.browsing import launched
from tests.support.live import LiveSite

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def site(tmp_path):
    with LiveSite(tmp_path) as site:
        yield site


@pytest.fixture
def open_page(chromium):
    """Each page is a person of their own. A script error or a blocked resource fails the test."""
    contexts, errors = [], []

    def open_page(site, **options):
        contexts.append(
            chromium.new_context(base_url=site.address, permissions=["clipboard-read", "clipboard-write"], **options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("requestfailed", lambda request: request.failure == "csp" and errors.append(request.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
