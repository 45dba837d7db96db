import json
import sys
import textwrap
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from kernelindex.environment import home
from runs.catalog.options import MAX_LABEL_LENGTH
from runs.client import Site, SiteError
from runs.harness import HarnessFailed
from runs.harness.entrants import Entrant, Lineup, reference_in
from runs.harness.sittings import Sitting, Timed, default_label
from runs.harness.timing import describe_machine
from runs.importers.fitting import checked_name
from runs.importers.kernelbench.index import INDEXED_LEVELS
from runs.importers.kernelbench.precisions import PRECISIONS
from runs.management.progress import progress_bar
from runs.management.user_side import UserSideCommand, add_site_options, add_timing_options, site_from
from runs.manifests import digest_of_bytes
from runs.manifests.licences import normalise_spdx
from runs.scoring.timed import KernelResult, kernel_result, level_scores


def label(text: str) -> str:
    return checked_name("it", text, MAX_LABEL_LENGTH)


class Command(UserSideCommand):
    help = "Checks your kernels against a reference, and times them beside eager and torch.compile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("kernels", nargs="+", type=Path, metavar="KERNEL", help="a file that defines ModelNew, or a run's folder")
        against = parser.add_mutually_exclusive_group()
        against.add_argument("--reference", type=Path, metavar="FILE", help="defines Model and its inputs")
        against.add_argument("--level", type=int, choices=INDEXED_LEVELS, help="of KernelBench")
        add("--problem", type=int, metavar="N", help="of that level; default: from each file's name")
        add("--kernelbench", type=Path, metavar="FOLDER", help="a checkout; default: the one around, else --site")
        add("--dtype", choices=PRECISIONS, help="cast the inputs and weights; default: a folder's setting, else fp32")
        add("--eager-only", action="store_true", help="leave torch.compile out")
        add("--again", action="store_true", help="time a folder's kernels anew, and do not resume")
        add_timing_options(parser)
        add("--json", action="store_true", help="print the results as JSON")
        add("--output", type=Path, metavar="FILE", help="write a bundle with the code, samples and environment")
        add("--post", action="store_true", help="submit that bundle to the site, which makes the code public")
        add_site_options(parser, with_key=True)
        add("--name", type=label, help="of the kernels on a site; default: the file's, or a folder's model")
        add("--machine", type=label, metavar="LABEL", help="public; default: one made from a hash of the host's name")
        add("--license", metavar="SPDX", help="of the figures and code that --post submits; asked for if not given")

    def run(self, kernels: list[Path], output: Path | None, post: bool, **options: Any) -> None:
        site = site_from(options) if post or options["site"] else None
        if site and post:
            options["license"] = _licence(options["license"])
            site.require_scope("contribute")
        if output and (output.is_dir() or not output.parent.is_dir()):
            raise HarnessFailed(f"--output takes a file in a folder that is there, and {output} is not one.")
        reference = options["reference"] and reference_in(options["reference"])
        stated = {name: options[name] for name in ("level", "problem", "dtype", "name")}
        entrants = Lineup(reference, **stated, checkout=options["kernelbench"], site=site).entrants(kernels)
        has_folder, kept = any(path.is_dir() for path in kernels), home() / "timed"
        sitting = Sitting(
            machine=describe_machine(options["device"]),
            label=options["machine"] or default_label(),
            seconds=options["time_limit"],
            compiled=not options["eager_only"],
            folder=kept if has_folder else None,
            again=options["again"],
        )
        self.is_json = options["json"]
        timed, results = self._time(sitting, entrants)
        scores = level_scores(sitting, timed) if has_folder and not options["problem"] else []
        self._say(*(f"\n{score.markdown}" for score in scores))
        report: dict[str, Any] = {"results": [result.model_dump(mode="json") for result in results]}
        report |= {"scores": [score.model_dump(mode="json") for score in scores], "submission": None}
        try:
            content = sitting.bundle(timed).as_bytes()
            if output:
                output.write_bytes(content)
            if site and post and any(result.correct for result in results):
                report["submission"] = self._post(site, content, sitting, options["license"], output, kept)
        finally:
            if self.is_json:
                self.stdout.write(json.dumps(report))
        if wrong := sum(not result.correct for result in results):
            unposted = " Nothing was posted." * (post and wrong == len(results))
            raise CommandError(f"{wrong} of {len(results)} did not pass.{unposted}")

    def _say(self, *lines: str) -> None:
        for line in lines:
            (self.stderr if self.is_json else self.stdout).write(line, style_func=str)

    def _time(self, sitting: Sitting, entrants: list[Entrant]) -> tuple[list[Timed], list[KernelResult]]:
        timed, results = [], []
        with progress_bar() as bar:
            task = bar.add_task("Timing", total=len(entrants))
            for entrant in entrants:
                timed.append(sitting.time(entrant))
                results.append(kernel_result(sitting, timed[-1]))
                detail = textwrap.indent(timed[-1].outcome.detail, "  | ") * (sitting.folder is None)
                bar.stop()  # or it would draw over what is printed
                self._say(*filter(None, [results[-1].text() * (not self.is_json), detail]))
                self.stdout.flush()
                bar.advance(task)
                bar.start()
        if resumed := sum(one.was_kept for one in timed):
            self._say(f"{resumed} of these were timed before, and kept. Give --again to time them anew.")
        return timed, results

    def _post(self, site: Site, content: bytes, sitting: Sitting, licence: str, saved: Path | None, kept: Path) -> str:
        try:
            sent = site.submit([("timed.json", content)], {"license": licence, "machine": sitting.label})
        except SiteError as error:
            if saved is None:
                kept.mkdir(parents=True, exist_ok=True)
                (saved := kept / f"unsent-{digest_of_bytes(content)[7:19]}.json").write_bytes(content)
            raise SiteError(f"{error} The results are in {saved}, which you can upload later.") from None
        address = f"{site.url}/submissions/{sent.id}"
        self._say(f"Sent for review, with the code, under {licence}: {address}")
        return address


def _licence(text: str | None) -> str:
    """Ask in a terminal, before anything is timed. Nobody's code gets a licence that they did not name."""
    if not text and sys.stdin.isatty():
        print(
            "--post makes your code public. Under which licence, such as MIT or Apache-2.0? ", end="", file=sys.stderr
        )
        text = sys.stdin.readline().strip()
    if not text:
        raise HarnessFailed("--post makes your code public, so give its licence, such as --license Apache-2.0.")
    try:
        return normalise_spdx(text)
    except ValueError as error:
        raise HarnessFailed(f"--license: {error}") from None
