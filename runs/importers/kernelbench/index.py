"""An index of the problems and timing files at the pinned commit, shipped so that importing needs no checkout."""

import json
import re
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path

from runs.importers.base import UnusableEntry
from runs.importers.facts import Facts
from runs.importers.inputs import InputFile, UnreadableFile
from runs.importers.kernelbench.checkout import PROBLEM_FOLDER, TIMING_FOLDER, Checkout, LastChange
from runs.importers.kernelbench.evaluator import Unsupported
from runs.importers.kernelbench.problem_code import PROBLEM_KEY, Problem, read_problem
from runs.manifests import digest_of_bytes

INDEX_FILE = Path(__file__).with_name("index.json")
# Level 4 loads models from a hub, and has no timings.
INDEXED_LEVELS = (1, 2, 3)


class PinnedFile(Facts):
    digest: str
    size_bytes: int
    changed_on: date


class Index(Facts):
    commit: str
    committed_at: str
    timing_files: dict[str, PinnedFile]  # by <machine>/<file>
    problems: dict[str, Problem]  # by level<N>/<file>

    def pinned_name(self, digest: str) -> str | None:
        """Return the name of the pinned timing file with this digest, if any."""
        return next((name for name, file in self.timing_files.items() if file.digest == digest), None)

    def as_text(self) -> str:
        """Return the index as JSON with a line for each file, so that a change reads well in a diff."""
        members = []
        for name, value in self.model_dump(mode="json", exclude_defaults=True).items():
            if isinstance(value, dict):
                lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(item)}" for key, item in value.items())
                members.append(f'"{name}": {{\n{lines}\n}}')
            else:
                members.append(f'"{name}": {json.dumps(value)}')
        return "{\n" + ",\n".join(members) + "\n}\n"


@cache
def shipped_index() -> Index:
    return Index.model_validate_json(INDEX_FILE.read_bytes())


@cache
def level_problems(level: int) -> dict[int, str]:
    """Return the keys of a level's problems, by number."""
    matches = filter(None, map(PROBLEM_KEY.fullmatch, shipped_index().problems))
    return {int(match[2]): match[0] for match in matches if int(match[1]) == level}


def find_problem(key: str, checkout: Checkout | None) -> Problem:
    """Return the checkout's version of a problem if its code differs from the pinned one, or else the pinned one.

    Unchanged code thus keeps the same operation, whichever commit is checked out.
    """
    if not PROBLEM_KEY.fullmatch(key):
        raise UnusableEntry("not the name of a KernelBench problem, such as level1/19_ReLU.py")
    index = shipped_index()
    pinned = index.problems.get(key)
    code = checkout.problem_code(key) if checkout else None
    is_pinned = code and pinned and pinned.digest in InputFile.of(key, code).digests_as_checked_out()
    if checkout is None or code is None or is_pinned:
        if pinned is None:
            raise UnusableEntry(f"no such problem at KernelBench {index.commit[:8]}; import it from its checkout")
        return pinned.model_copy(update={"commit": index.commit})
    try:
        problem = read_problem(code)
    except Unsupported as reason:
        raise UnusableEntry(f"the problem's inputs cannot be read: {reason}") from None
    change = checkout.last_change(f"{PROBLEM_FOLDER}/{key}")
    return problem.model_copy(update={"commit": change.commit, "changed_on": change.at.date()}) if change else problem


def build_index(checkout: Checkout, advance: Callable[[int], None] = lambda count: None) -> Index:
    pinned = _last_change(checkout, TIMING_FOLDER)
    timing_files = {}
    for path in sorted((checkout.root / TIMING_FOLDER).glob("*/*.json")):
        name, content = f"{path.parent.name}/{path.name}", path.read_bytes()
        changed_on = _last_change(checkout, f"{TIMING_FOLDER}/{name}").at.date()
        timing_files[name] = PinnedFile(digest=digest_of_bytes(content), size_bytes=len(content), changed_on=changed_on)
    problems = {}
    for level in INDEXED_LEVELS:
        paths = (checkout.root / PROBLEM_FOLDER / f"level{level}").glob("[0-9]*.py")
        for path in sorted(paths, key=lambda path: (int(re.split(r"\D", path.name)[0]), path.name)):
            key = f"level{level}/{path.name}"
            try:
                problem = read_problem(path.read_bytes())
            except Unsupported as reason:
                raise UnreadableFile(f"{key}: {reason}") from None
            changed_on = _last_change(checkout, f"{PROBLEM_FOLDER}/{key}").at.date()
            problems[key] = problem.model_copy(update={"changed_on": changed_on})
            advance(1)
    committed_at = pinned.at.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return Index(commit=pinned.commit, committed_at=committed_at, timing_files=timing_files, problems=problems)


def _last_change(checkout: Checkout, path: str) -> LastChange:
    if change := checkout.last_change(path):
        return change
    raise UnreadableFile(f"{path}: git cannot tell its last change; use a full clone with no local edits")
