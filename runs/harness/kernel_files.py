"""Finds the kernels that were named, and the reference of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import decode_source
from pathlib import Path

from runs.client import Site, SiteRefused
from runs.harness import HarnessFailed
from runs.importers.inputs import InputFile
from runs.importers.kernelbench.checkout import PROBLEM_FOLDER, is_checkout
from runs.importers.kernelbench.folders import CONFIGURATION, KERNEL, MAX_KERNEL_BYTES, settings_in
from runs.importers.kernelbench.index import level_problems, shipped_index
from runs.importers.kernelbench.precisions import AS_WRITTEN, PRECISIONS
from runs.importers.kernelbench.subjects import ProblemName, level_subjects
from runs.manifests import digest_of_bytes
from runs.manifests.faults import printable


@dataclass(frozen=True)
class Reference:
    name: str
    code: str
    key: str | None = None  # of a KernelBench problem


@dataclass(frozen=True)
class KernelFile:
    path: Path
    name: str
    title: str  # on a site
    reference: Reference
    dtype: str
    sample: int = 0


def code_in(path: Path) -> str:
    """With plain line ends, so that a file has one digest wherever it was checked out."""
    if not path.is_file():
        raise HarnessFailed(f"{path} is {'not a file' if path.exists() else 'not there'}.")
    if path.stat().st_size > MAX_KERNEL_BYTES:
        raise HarnessFailed(f"{path} is larger than {MAX_KERNEL_BYTES // 1024} KiB.")
    try:
        code = decode_source(path.read_bytes())
    except (SyntaxError, UnicodeError):
        raise HarnessFailed(f"{path} is not Python source in UTF-8.") from None
    if not code.strip() or "\0" in code:
        raise HarnessFailed(f"{path} is {'not Python source in UTF-8' if code.strip() else 'empty'}.")
    return code


def reference_in(path: Path) -> Reference:
    """One of KernelBench's is known by its content."""
    code = code_in(path)
    digest = digest_of_bytes(code.encode())
    key = next((key for key, problem in shipped_index().problems.items() if problem.digest == digest), None)
    return Reference(ProblemName.of(key).title if key else path.stem, code, key)


@dataclass
class KernelFinder:
    """What the person said, to which a run's folder adds its own settings."""

    reference: Reference | None = None
    level: int | None = None
    problem: int | None = None
    dtype: str | None = None
    name: str | None = None
    checkout: Path | None = None
    site: Site | None = None
    problems: dict[str, Reference] = field(default_factory=dict)

    def kernel_files(self, paths: Sequence[Path]) -> list[KernelFile]:
        found = [one for path in paths for one in (self._in_folder(path) if path.is_dir() else [self._alone(path)])]
        found = list({one.path.resolve(): one for one in found}.values())
        # Files of one name, such as a/kernel.py and b/kernel.py, go by their folders. Kernels of one title go by name.
        found = [replace(one, name=_with_folder(one)) if twice else one for one, twice in _shared(found, "name")]
        return [replace(one, title=_own_title(one)) if twice else one for one, twice in _shared(found, "title")]

    def _alone(self, path: Path) -> KernelFile:
        code_in(path)
        named = KERNEL.fullmatch(path.name)
        level, number = self.level or (named and int(named[1])), self.problem or (named and int(named[2]))
        if self.reference is None and not (level and number):
            raise HarnessFailed(f"Say what {path} is a kernel for: --reference FILE, or --level N and --problem N.")
        reference = self.reference or self._problem(int(level or 0), int(number or 0), path)
        return KernelFile(path, path.stem, self.name or path.stem, reference, self.dtype or AS_WRITTEN)

    def _in_folder(self, folder: Path) -> Iterator[KernelFile]:
        settings = settings_in(InputFile.at(folder / CONFIGURATION)) if (folder / CONFIGURATION).is_file() else {}
        if (dtype := self.dtype or settings.get("precision", AS_WRITTEN)) not in PRECISIONS:
            raise HarnessFailed(f"{folder} was made in {printable(dtype, 20)}. Give --dtype.")
        system = self.name or settings.get("model_name") or folder.resolve().name
        named = [(match, path) for path in folder.iterdir() if (match := KERNEL.fullmatch(path.name))]
        numbered = sorted((int(match[1]), int(match[2]), int(match[3]), path) for match, path in named)
        wanted = [one for one in numbered if self.level in (None, one[0]) and self.problem in (None, one[1])]
        if not wanted:
            example = f"level_{self.level or 'L'}_problem_{self.problem or 'N'}_sample_0_kernel.py"
            raise HarnessFailed(f"{folder} has no file named like {example}. Other kernels can be named one by one.")
        for level, number, sample, path in wanted:
            reference = self.reference or self._problem(level, number, path)
            yield KernelFile(path, path.stem, f"{system} (sample {sample})", reference, dtype, sample)

    def _problem(self, level: int, number: int, kernel: Path) -> Reference:
        if (key := level_problems(level).get(number)) is None:
            raise HarnessFailed(f"KernelBench has no problem {number} in level {level}, which {kernel} is for.")
        if key not in self.problems:
            code = self._from_checkout(key, kernel) or self._from_site(key, level_subjects(level)[number].slug)
            if code is None:
                raise HarnessFailed(
                    f"The code of {key} is needed. Run this inside a KernelBench checkout, or give --kernelbench "
                    "FOLDER, or --site with a site that has synced KernelBench."
                )
            name = ProblemName.of(key).title + ", as changed here" * (not _is_pinned(key, code))
            self.problems[key] = Reference(name, code, key)
        return self.problems[key]

    def _from_checkout(self, key: str, kernel: Path) -> str | None:
        if self.checkout and not is_checkout(self.checkout):
            raise HarnessFailed(f"{self.checkout} is no KernelBench checkout: it has no {PROBLEM_FOLDER}/level1.")
        around = [self.checkout] if self.checkout else [*kernel.resolve().parents, Path.cwd(), *Path.cwd().parents]
        root = next(filter(is_checkout, around), None)
        return code_in(root / PROBLEM_FOLDER / key) if root else None

    def _from_site(self, key: str, slug: str) -> str | None:
        """Only the pinned code is taken, so a site cannot make this machine run anything else."""
        try:
            definitions = self.site.ask(f"operations/{slug}").get("definitions", []) if self.site else []
        except SiteRefused:
            return None
        codes = (one["referenceCode"] for one in definitions if one.get("referenceCode"))
        return next((code for code in codes if _is_pinned(key, code)), None)


def _is_pinned(key: str, code: str) -> bool:
    return digest_of_bytes(code.encode()) == shipped_index().problems[key].digest


def _shared(kernel_files: Sequence[KernelFile], trait: str) -> Iterator[tuple[KernelFile, bool]]:
    counts = Counter((getattr(one, trait), one.reference) for one in kernel_files)
    return ((one, counts[getattr(one, trait), one.reference] > 1) for one in kernel_files)


def _with_folder(kernel_file: KernelFile) -> str:
    return f"{kernel_file.path.resolve().parent.name}/{kernel_file.name}"


def _own_title(kernel_file: KernelFile) -> str:
    if KERNEL.fullmatch(kernel_file.path.name):  # one system must keep one name over its problems
        return f"{kernel_file.path.resolve().parent.name}: {kernel_file.title}"
    return (
        kernel_file.name if kernel_file.title == kernel_file.path.stem else f"{kernel_file.title}: {kernel_file.name}"
    )
