import pytest
from playwright.sync_api import expect

from tests.support.browsing import launched
from tests.support.shared_site import SharedSite

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture(scope="session")
def running_site(tmp_path_factory):
    with SharedSite(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(running_site):
    """With the starter runs, the moderator Mo and the member Ada."""
    running_site.reset()
    return running_site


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
