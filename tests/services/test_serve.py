"""The real server, on the embedded database."""

import re
import subprocess
import sys

import pytest

from tests.support.cast import PASSWORD
from tests.support.live import LiveSite, Visitor, wait_until
from tests.support.throwaway import free_port


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with LiveSite(tmp_path_factory.mktemp("site"), is_new=True) as site:
        yield site


def test_a_new_site_has_the_starter_runs_its_styles_and_no_debug_pages(site):
    visitor = Visitor(site.address)
    assert len(visitor.get("/api/v1/runs").json()["runs"]) == 10
    stylesheet = re.search(r'href="([^"]*site\.css[^"]*)"', visitor.get("/").text)[1]
    assert visitor.get(stylesheet).headers["Content-Type"].startswith("text/css")
    assert "Nothing has this address" in visitor.get("/nothing").text


def test_the_reference_pages_match_before_and_after_the_full_import(tmp_path, shared):
    with LiveSite(tmp_path) as site:
        check = [sys.executable, shared / "tools/check-pages", site.address]
        assert subprocess.run(check, capture_output=True, text=True).stdout == "5 of 5 reference pages match\n"
        site.command("import", str(shared / "data/kernelbench/results/timing"))
        assert subprocess.run(check, capture_output=True, text=True).stdout == "5 of 5 reference pages match\n"


def test_the_printed_link_makes_an_admin_who_can_sign_in_under_both_host_names(site):
    link = re.search(r"/setup/\S+", site.printed())[0]
    Visitor(site.address).submit(link, email="me@example.org", name="Me", password=PASSWORD)
    for address in (site.address, site.address.replace("127.0.0.1", "localhost")):
        visitor = Visitor(address)
        visitor.submit("/accounts/login/", login="me@example.org", password=PASSWORD)
        assert visitor.get("/admin/").url == f"{address}/admin/"


def test_with_no_broker_and_no_mail_server_serve_prints_the_mail_itself(site):
    site.command("adduser", "forgetful@example.org")
    Visitor(site.address).submit("/accounts/password/reset/", email="forgetful@example.org")
    wait_until(lambda: "To: forgetful@example.org" in site.printed())


def test_a_busy_port_is_explained(site):
    command = [*site.program, "serve", "--port", str(site.port)]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"Port {site.port} is in use" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (["-m", "kernelindex", "serve"], {"SITE_URL": "https://index.example.org"}, "set EMAIL_URL"),
        (["-m", "kernelindex", "serve", "--host", "0.0.0.0"], {}, "set SITE_URL"),
        (["-m", "kernelindex.wsgi"], {"SITE_URL": "https://index.example.org"}, "set EMAIL_URL"),
        (
            ["-m", "celery", "--app", "kernelindex", "worker"],
            {"SITE_URL": "https://index.example.org"},
            "set EMAIL_URL",
        ),
    ],
)
def test_a_public_site_does_not_start_without_its_settings(site, arguments, settings, named):
    port = ["--port", str(free_port())] if "serve" in arguments else []
    command, environment = [sys.executable, *arguments, *port], site.environment | settings
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert named in done.stderr
