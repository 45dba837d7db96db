"""A small KernelBench repository, to sync from on loopback."""

import os
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler

from tests.support.servers import QuietHandler, http_server

CODE = """import torch
size = 64  # <b>kept</b>
class Model(torch.nn.Module):
    def forward(self, x):
        return torch.relu(x - 0.5) * 2
def get_inputs():
    return [torch.rand(size, size)]
def get_init_inputs():
    return []
"""


class _Files(QuietHandler, SimpleHTTPRequestHandler):
    pass


def serving_folder(folder):
    return http_server(partial(_Files, directory=folder))


def commit_all(root, day):
    """Returns the commit, which plain HTTP can now fetch from `root/.git`."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    environment = os.environ | {"GIT_COMMITTER_DATE": f"2025-02-{day:02}T00:00:00Z"}
    for arguments in ("init --quiet", "add .", "commit -m Change", "update-server-info", "rev-parse HEAD"):
        said = subprocess.check_output(["git", *identity, *arguments.split()], cwd=root, env=environment, text=True)
    return said.strip()
