"""A workload's sizes, dtypes and label, as search and the scaling chart use them."""

from typing import NamedTuple

from pydantic_core import from_json, to_json

from runs.evidence.dtypes import known_dtype
from runs.importers.base import Subject
from runs.importers.facts import WorkloadFacts
from runs.manifests.specs.workload import CaseSpec, SuiteSpec
from runs.text.wording import dotted, plain, short_names_first


class Sizes(NamedTuple):
    """A workload's axes, shapes and settings. Each comparison group stores a copy."""

    axes: dict[str, int]  # under the source's own names, the swept one first
    labels: dict[str, str]
    shapes: list[list[int]]
    settings: dict[str, str]  # those that are not integers, in lower case

    @classmethod
    def of(cls, subject: Subject) -> "Sizes":
        workload, facts = subject.workload.spec, subject.workload_facts
        if not isinstance(workload, CaseSpec):
            return cls({}, {}, [], {})
        constants = {name: axis.value for name, axis in subject.definition.spec.axes.items() if axis.value is not None}
        stated = {item.name: item.value for item in facts.settings} or {**workload.axes, **constants}
        given = {item.name: item.value for item in facts.arguments if item.name.lower() not in stated}
        values = (stated | given).items()
        return cls(
            axes={name: value for name, value in values if type(value) is int},
            labels=facts.axis_labels,
            shapes=[tensor.shape for tensor in workload.tensors.values()],
            settings={name.lower(): plain(value).lower() for name, value in values if type(value) is not int},
        )

    @classmethod
    def read(cls, stored: str) -> "Sizes":
        return cls(*from_json(stored))

    def stored(self) -> str:
        return to_json(tuple(self)).decode()


def dtypes_of(subject: Subject) -> list[str]:
    tensors = spec.tensors.values() if isinstance(spec := subject.workload.spec, CaseSpec) else ()
    return stated_dtypes([tensor.dtype for tensor in tensors], subject.workload_facts)


def stated_dtypes(stated: list[str], facts: WorkloadFacts) -> list[str]:
    """Return the distinct dtypes of the tensors, sorted.

    With no tensors, use the workload's dtype, or else those in settings such as `T = F32` and `A = f16:row`.
    """
    if stated := stated or ([facts.dtype] if facts.dtype else []):
        return sorted({known_dtype(name) or name for name in stated})
    return sorted({dtype for item in facts.settings if (dtype := known_dtype(str(item.value).partition(":")[0]))})


def workload_label(workload: CaseSpec | SuiteSpec, facts: WorkloadFacts) -> str:
    if isinstance(workload, SuiteSpec):
        return f"suite of {len(workload.cases)} cases"
    named = [(item.name, item.value) for item in facts.settings] or short_names_first(workload.axes)
    dtypes = sorted({tensor.dtype for tensor in workload.tensors.values()})
    return dotted([*(f"{name} = {plain(value)}" for name, value in named), *dtypes, facts.dtype]) or "no stated sizes"
