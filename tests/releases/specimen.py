"""A small site with something in every table, all of it invented.

`python -m tests.releases.specimen` records this release: its surface, a backup, an export, and what the site answers.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from runs import __version__
from tests.support.throwaway import ThrowawaySite

HERE = Path(__file__).resolve().parent


class Specimen(ThrowawaySite):
    def __init__(self, home, **settings):
        super().__init__(home, settings)

    def ask(self, call):
        """What a function of `tests.releases.inside` returns."""
        return self.call("tests.releases.inside", call)


def record(folder):
    if folder.exists():
        sys.exit(f"{folder.name} is recorded already, and a release never changes. Raise the version first.")
    with TemporaryDirectory() as home:
        site = Specimen(Path(home), SECRET_KEY="this key signs a specimen and nothing else")
        keys = site.ask("fill()")
        folder.mkdir()
        site.command("backup", str(folder / "site.backup.zst"))
        site.command("export", str(folder / "catalog.jsonl.zst"))
        documents = {"openapi": site.ask("surface.openapi()"), "names": site.ask("surface.names()"), "keys": keys}
        for name, document in (documents | {"answers": site.ask(f"answers({keys!r})")}).items():
            (folder / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")


if __name__ == "__main__":
    record(HERE / __version__)
