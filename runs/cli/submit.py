import io
import sys
import zipfile
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from runs.cli import checkout, proposals
from runs.cli.errors import SLOWER, CommandFailed, gate_failure
from runs.cli.import_options import add_import_options, import_options
from runs.cli.options import add_site_options, site_from
from runs.client import Site
from runs.client.errors import UploadFailed
from runs.importers.base import LOCAL_SOURCE
from runs.importers.files import find_files, unfollowed_links
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench.folders import RESULTS, without_secrets
from runs.importers.options import OPTIONS, YES_MEANING
from runs.importers.paths import PathIntake
from runs.manifests.faults import printable
from runs.replies.differences import SuiteDifference
from runs.replies.submissions import SubmissionRecord
from runs.scoring.evaluations import shortfalls
from runs.text.tables import markdown_text
from runs.text.wording import short_revision

NOTES_SHOWN = 10
PLACES_SHOWN = 3  # of those that were skipped for one reason
_STAGES = {"published": "Published", "compared": "A dry run, so not published"}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="FILE", help="a file or a folder")
    add_site_options(parser, with_key=True)
    add("--project", metavar="SLUG", help="add the runs to this project's series")
    add("--revision", metavar="R", help="the commit or version that was timed")
    add("--revision-date", metavar="DATE", help="orders the series; default: the commit's, from git")
    add("--branch", metavar="NAME", help="only the main one is ranked; default: the CI job's, or git's")
    add("--allow-missing", action="store_true", help="let it lack workloads that the main branch had")
    add("--driver", metavar="VERSION", help="runs under two drivers are not compared")
    add("--fail-if-slower", action="store_true", help=f"exit with {SLOWER} if it is slower, or has lost workloads")
    add("--dry-run", action="store_true", help="only compare it with the series, as for a pull request")
    add("--license", metavar="SPDX", help="of the figures; default: the project's")
    add("--yes", action="store_true", help=YES_MEANING)
    add("--note", help="for the moderators")
    add_import_options(parser, with_format=False)


def run(options: Namespace) -> None:
    _check_options(options)
    said = [] if options.project else _check_before_sending(options)
    project, revision = options.project, options.revision
    files, site = list(map(_named_content, options.paths)), site_from(options, with_key=True)
    site.require_scope("contribute")
    fields = {name: getattr(options, name) for name in (*OPTIONS, "license", "note", "driver", "project", "revision")}
    fields["column"] = options.columns
    if project:
        fields["revisionDate"] = options.revision_date or checkout.commit_date(revision)
        fields["branch"] = options.branch or checkout.current_branch()
        fields["branchedAt"] = checkout.branching_date(revision) if fields["branch"] else None
        fields |= {"dryRun": options.dry_run or None, "allowMissing": options.allow_missing or None}
    sent = _send(site, files, fields | {"yes": "true" if options.yes else None})

    compared = site.patiently(lambda: site.ask(f"submissions/{sent.id}/comparison")) if project else {}
    found = site.read(SuiteDifference, compared["difference"]) if project else None
    title = f"{project} at {short_revision(revision)}" if project else ", ".join(name for name, _ in files)
    print(f"### KernelIndex: {markdown_text(title)}\n")
    if found:
        print(found.markdown)
    print(_outcome(site, sent, project, compared))
    for notice in [one for one in sent.preview.notices if one not in said][:NOTES_SHOWN] if sent.preview else ():
        print(printable(notice, 1000), file=sys.stderr)
    if found and options.fail_if_slower:
        if found.fails_gate:
            raise gate_failure(revision, found)
        if cause := compared.get("whyNotCompared"):
            raise CommandFailed(f"Nothing was compared, so {revision} does not pass. {printable(cause, 1000)}")


def _send(site: Site, files: list[tuple[str, bytes]], fields: dict[str, Any]) -> SubmissionRecord:
    """Upload the files, and have the user confirm any reading that the site only proposes."""
    try:
        sent = site.submit(files, fields)
    except UploadFailed as failure:
        proposals.show(failure.submission.proposals)
        raise
    if sent.stage == "proposed" or fields["yes"]:
        proposals.show(sent.proposals)
    if sent.stage != "proposed":
        return sent
    if proposals.is_confirmed():
        return site.confirm(sent)
    page = f"{site.url}/submissions/{sent.id}"
    raise CommandFailed(f"Nothing was sent for review. {proposals.HOW_TO_CONFIRM} You can also answer at {page}")


def _check_options(options: Namespace) -> None:
    if bool(options.project) != bool(options.revision):
        raise CommandFailed("--project and --revision go together.")
    if options.project:
        return
    for name in ("fail_if_slower", "dry_run", "driver", "revision_date", "branch", "allow_missing"):
        if getattr(options, name):
            raise CommandFailed(f"--{name.replace('_', '-')} needs --project and --revision.")


def _check_before_sending(options: Namespace) -> list[str]:
    """Ask at once for all that KernelBench's files and the site need, and say what their entries would lack."""
    missing = [f"--{name}" for name in ("license", "machine") if not getattr(options, name)]
    faults, lacks = [f"Give {' and '.join(missing)}, or else --project."] * bool(missing), []
    if any(file.name == RESULTS for path in options.paths for file in _files_at(path)):
        with TemporaryFile() as spool:
            intake = PathIntake(spool)
            given = vars(options) | {"machine": options.machine or "unnamed"}
            intake.read_paths(options.paths, import_options(LOCAL_SOURCE, given))
            faults, lacks = faults + intake.faults, shortfalls(intake.entries())
        if links := [link for path in options.paths for link in unfollowed_links(path)]:
            others = f" So is that of {len(links) - 1:,} more." if len(links) > 1 else ""
            lacks.append(f"{links[0].where}: {links[0].reason}.{others}")
    if faults:
        raise CommandFailed("\n".join(["Nothing was sent.", *faults]))
    for lack in lacks:
        print(printable(lack, 1000), file=sys.stderr)
    if lacks and proposals.is_interactive() and not (options.yes or proposals.is_confirmed("Send it all the same?")):
        raise CommandFailed("Nothing was sent.")
    return lacks


def _outcome(site: Site, sent: SubmissionRecord, project: str | None, compared: dict[str, Any]) -> str:
    """Return what became of the upload, as Markdown."""
    assert sent.preview
    counts, revision = sent.preview.report, compared.get("revision")
    said = _STAGES.get(sent.stage, "Waiting for a moderator")
    links, notes = {"The upload": f"/submissions/{sent.id}"}, []
    if project:
        links["The project"] = f"/projects/{project}"
    else:
        links["Make a result set of it"] = f"/sets/new?upload={sent.id}"
    if revision:
        links["This revision"] = revision["url"]
        if revision["isNewMachine"]:
            notes.append("This is its first revision on this machine.")
        if not revision["timed"]:
            notes.append("Its runs are retracted or held.")
    notes += compared.get("remarks", [])
    notes += (f"Held for a moderator: {reason}" for reason in sent.preview.held[:NOTES_SHOWN])
    by_reason = defaultdict(list)
    for one in counts.skipped:
        by_reason[one.reason].append(one.where)
    shown = list(by_reason.items())[:NOTES_SHOWN]
    for reason, places in shown:
        more = f" and {len(places) - PLACES_SHOWN:,} more" if len(places) > PLACES_SHOWN else ""
        notes.append(f"Skipped {'; '.join(places[:PLACES_SHOWN])}{more}: {reason}")
    if unshown := counts.skipped_count - sum(len(places) for _, places in shown):
        notes.append(f"{unshown:,} more were skipped, which its page lists.")
    linked = " · ".join(f"[{label}]({site.url}{path})" for label, path in links.items() if path)
    told = f"{counts.created:,} new runs, {counts.unchanged:,} unchanged, {counts.skipped_count:,} skipped"
    return "\n".join([f"{said}: {told}. {linked}\n", *(f"- {markdown_text(printable(note, 1000))}" for note in notes)])


def _files_at(path: Path) -> list[Path]:
    try:
        return find_files(path)
    except UnreadableFile as error:
        raise CommandFailed(f"{path}: {error}") from None


def _named_content(path: Path) -> tuple[str, bytes]:
    """A folder goes as a zip, whose bytes depend on its files alone, so that a retry is known for one."""
    if (files := _files_at(path)) == [path]:
        return path.name, without_secrets(InputFile.at(path))
    name = path.resolve().name
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for file in files:
            member = zipfile.ZipInfo(f"{name}/{file.relative_to(path).as_posix()}")
            archive.writestr(member, without_secrets(InputFile.at(file)), zipfile.ZIP_DEFLATED)
    return f"{name}.zip", stream.getvalue()
