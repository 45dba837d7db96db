import subprocess
import sys
from pathlib import Path

from tests.support.live import LiveSite, wait_until
from tests.support.projects import DETAILS, suite
from tests.support.samples import LIGER
from tests.support.wheels import wheel


def test_schemathesis_finds_nothing(tmp_path):
    (tmp_path / "liger.csv").write_text(LIGER)
    with LiveSite(tmp_path) as site:
        site.command("import", str(tmp_path / "liger.csv"))
        site.command("import", str(wheel(tmp_path)))
        admin = site.account("Root", "admin")
        runs = admin.get("/api/v1/runs").json()["runs"]
        admin.post(f"/api/v1/runs/{runs[0]['id']}/reports", json={"reason": "other", "detail": "Hm."})
        case = admin.post("/api/v1/projects", json={"slug": "heron"} | DETAILS).json()["case"]
        admin.post(f"/api/v1/cases/{case['id']}/decisions", json={"action": "approve", "version": 1})
        admin.put("/api/v1/projects/heron/trust").raise_for_status()
        for revision in "ab":
            sent = {"project": "heron", "revision": revision}
            sent = admin.post("/api/v1/submissions", data=sent, files={"files": ("t.csv", suite(revision))}).json()
        wait_until(lambda: len(admin.get("/api/v1/projects/heron").json()["revisions"]) == 2)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "--config-file",
            Path(__file__).with_name("schemathesis.toml"),
        ]
        command += [
            "run",
            f"{site.address}/api/v1/openapi.json",
            "--header",
            f"Authorization: {admin.headers['Authorization']}",
        ]
        environment = site.environment | {"RUN": runs[0]["id"], "SUBMISSION": sent["id"], "no_proxy": "127.0.0.1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
