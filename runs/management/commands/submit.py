import io
import subprocess
import zipfile
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from runs.catalog.options import OPTIONS
from runs.client import Site, replies
from runs.importers.files import find_files
from runs.importers.inputs import UnreadableFile
from runs.management.import_options import add_import_options
from runs.management.user_side import SLOWER, UserSideCommand, add_site_options, site_from
from runs.manifests.faults import printable
from runs.rendering.tables import markdown_text
from runs.scoring.differences import SuiteDifference

NOTES_SHOWN = 10


class Command(UserSideCommand):
    help = "Uploads result files to a site, waits, and prints the outcome as Markdown."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("paths", nargs="+", type=Path, metavar="FILE", help="a file or a folder")
        add_site_options(parser, with_key=True)
        add("--project", metavar="SLUG", help="add the runs to this project's series")
        add("--revision", metavar="R", help="the commit or version that was timed")
        add("--revision-date", metavar="DATE", help="orders the series; default: the commit's, from git")
        add("--driver", metavar="VERSION", help="runs under two drivers are not compared")
        add("--fail-if-slower", action="store_true", help=f"exit with {SLOWER} if it is slower than the series")
        add("--dry-run", action="store_true", help="only compare it with the series, as for a pull request")
        add("--license", metavar="SPDX", help="of the figures; default: the project's")
        add("--note", help="for the moderators")
        add_import_options(parser, with_format=False)

    def run(self, paths: list[Path], project: str | None, revision: str | None, **options: Any) -> None:
        if bool(project) != bool(revision):
            raise CommandError("--project and --revision go together.")
        if needy := [
            name for name in ("fail_if_slower", "dry_run", "driver", "revision_date") if options[name] and not project
        ]:
            raise CommandError(f"--{needy[0].replace('_', '-')} needs --project and --revision.")
        if missing := [f"--{name}" for name in ("license", "machine") if not (project or options[name])]:
            raise CommandError(f"Give {' and '.join(missing)}, or else --project.")
        files, site = list(map(_named_content, paths)), site_from(options)
        site.require_scope("contribute")
        fields = {name: options[name] for name in (*OPTIONS, "license", "note", "driver")}
        fields |= {"column": options["columns"], "project": project, "revision": revision}
        fields |= {
            "revisionDate": options["revision_date"] or _commit_date(revision),
            "dryRun": options["dry_run"] or None,
        }
        sent = site.submit(files, fields)
        compared = site.ask(f"submissions/{sent.id}/comparison") if project else {}
        found = SuiteDifference.model_validate(compared["difference"]) if project else None
        title = markdown_text(
            f"{project} at {(revision or '')[:12]}" if project else ", ".join(name for name, _ in files)
        )
        parts = [
            f"### KernelIndex: {title}\n",
            found.markdown if found else "",
            _outcome(site, sent, project, compared),
        ]
        self.stdout.write("\n".join(filter(None, parts)))
        for notice in sent.preview.notices[:NOTES_SHOWN] if sent.preview else ():
            self.stderr.write(printable(notice, 1000), style_func=self.style.WARNING)
        if found and found.slower and options["fail_if_slower"]:
            raise CommandError(f"{revision} is slower.", returncode=SLOWER)


def _outcome(site: Site, sent: replies.Submission, project: str | None, compared: dict[str, Any]) -> str:
    assert sent.preview
    counts, revision = sent.preview.report, compared.get("revision")
    said = {"published": "Published", "compared": "A dry run, so not published"}.get(
        sent.stage, "Waiting for a moderator"
    )
    links = {"The upload": f"/submissions/{sent.id}", "The project": project and f"/projects/{project}"}
    links["This revision"] = revision["url"] if revision else None
    linked = " · ".join(f"[{label}]({site.url}{path})" for label, path in links.items() if path)
    notes = ["This is its first revision on this machine."] * bool(revision and revision["isNewMachine"])
    notes += ["Its runs are retracted or held."] * bool(revision and not revision["timed"])
    notes += compared.get("remarks", [])
    notes += (f"Held for a moderator: {reason}" for reason in sent.preview.held[:NOTES_SHOWN])
    notes += (f"Skipped {one.where}: {one.reason}" for one in counts.skipped[:NOTES_SHOWN])
    told = f"{counts.created:,} new runs, {counts.unchanged:,} unchanged, {counts.skipped_count:,} skipped"
    return "\n".join([f"{said}: {told}. {linked}\n", *(f"- {markdown_text(printable(note, 1000))}" for note in notes)])


def _named_content(path: Path) -> tuple[str, bytes]:
    """A folder goes as a zip, whose bytes depend on its files alone, so that a retry is known for one."""
    try:
        files = find_files(path)
    except UnreadableFile as error:
        raise CommandError(f"{path}: {error}") from None
    if files == [path]:
        return path.name, path.read_bytes()
    name = path.resolve().name
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for file in files:
            member = zipfile.ZipInfo(f"{name}/{file.relative_to(path).as_posix()}")
            archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return f"{name}.zip", stream.getvalue()


def _commit_date(revision: str | None) -> str | None:
    """If this is a checkout that has the commit."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "show", "--no-patch", "--format=%cI", "--end-of-options", f"{revision}^{{commit}}"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() if revision else None
    return None
