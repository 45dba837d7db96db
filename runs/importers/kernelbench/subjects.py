"""A problem as manifests: its operation and its one workload."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from runs.importers.base import Subject, UnusableEntry
from runs.importers.facts import DefinitionFacts, ModelArgument, WorkloadFacts
from runs.importers.kernelbench import upstream
from runs.importers.kernelbench.checkout import PROBLEM_FOLDER
from runs.importers.kernelbench.families import family_of
from runs.importers.kernelbench.index import find_problem, level_problems
from runs.importers.kernelbench.precisions import AS_WRITTEN
from runs.importers.kernelbench.problem_code import PROBLEM_KEY, Problem
from runs.manifests import OperationSpec, WorkloadCase
from runs.manifests.fields import slugify


@dataclass(frozen=True)
class ProblemName:
    level: int
    number: int
    words: str

    @classmethod
    def of(cls, key: str) -> "ProblemName":
        match = PROBLEM_KEY.fullmatch(key)
        assert match, "find_problem has checked the key"
        return cls(int(match[1]), int(match[2]), match[3])

    @property
    def title(self) -> str:
        return " ".join(self.words.replace("_", " ").split())

    @property
    def short(self) -> str:
        return f"l{self.level}-{self.number}-{self.words}"


def subject_of(key: str, problem: Problem, precision: str = AS_WRITTEN) -> Subject:
    """Build a problem's operation and workload. Each precision is a separate workload of the same operation."""
    if not problem.tensors:
        raise UnusableEntry("the problem has no tensor input")
    name = ProblemName.of(key)
    slug = slugify(f"kernelbench-{name.short}").rstrip("-")
    axes = {axis: size for t in problem.tensors for axis, size in zip(t.axes, t.shape, strict=True) if axis}
    definition = OperationSpec.build(_definition(key, problem, [*axes, "out"]), name=slug, title=name.title)
    workload: dict[str, Any] = {
        "operationSpecDigest": definition.digest,
        "axes": axes,
        "tensors": {
            tensor.name: {
                "shape": list(tensor.shape),
                "dtype": precision if tensor.dtype == AS_WRITTEN else tensor.dtype,
            }
            for tensor in problem.tensors
        },
        "correctness": {"comparator": "not_asserted"},
    }
    if problem.scalars:
        workload["scalars"] = {
            scalar: {"dtype": "int32" if value == int(value) else "fp32", "value": value}
            for scalar, value in problem.scalars.items()
        }
    return Subject(
        slug=slug,
        label=f"KernelBench level {name.level} #{name.number}",
        definition=definition,
        workload=WorkloadCase.build(workload, name=slug, title=name.title),
        definition_facts=DefinitionFacts(changed_on=problem.changed_on),
        workload_facts=WorkloadFacts(
            arguments=problem.arguments,
            scalar_inputs=tuple(item for item in problem.inputs if isinstance(item, ModelArgument)),
        ),
    )


@cache
def level_subjects(level: int) -> dict[int, Subject]:
    """Return the subjects of a level's problems at the pinned commit, by number."""
    return {number: subject_of(key, find_problem(key, None)) for number, key in level_problems(level).items()}


def _definition(key: str, problem: Problem, axes: list[str]) -> dict[str, Any]:
    name = ProblemName.of(key)
    # Code that no commit holds has no address but its content.
    uri = f"{upstream.URL}/blob/{problem.commit}/{PROBLEM_FOLDER}/{key}" if problem.commit else f"urn:{problem.digest}"
    return {
        "family": family_of(name.level, name.words),
        "axes": {axis: {"role": "variable", "type": "integer"} for axis in axes},
        "inputs": [
            {
                "name": tensor.name,
                "tensor": {
                    "shape": [axis or size for axis, size in zip(tensor.axes, tensor.shape, strict=True)],
                    "dtype": tensor.dtype,
                },
            }
            for tensor in problem.tensors
        ],
        # Outputs cannot be read without running the model, so this is a placeholder.
        "outputs": [{"name": "out", "tensor": {"shape": ["out"], "dtype": "float"}}],
        "semantics": {"mutation": "none", "determinism": "unspecified"},
        "reference": {"language": "python", "artifact": {"uri": uri, "digest": problem.digest}},
    }
