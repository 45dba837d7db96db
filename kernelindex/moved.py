"""Lets programs import a module by the name that it had in an earlier release."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "attestations.submissions.shapes": "attestations.submissions.records",
    "kernelindex.logs": "kernelindex.web.logs",
    "runs.addresses": "runs.records.addresses",
    "runs.catalog.batches": "runs.batches",
    "runs.display": "runs.rendering.text",
    "runs.durations": "runs.evidence.durations",
    "runs.harness.problems": "runs.harness.timeable",
    "runs.harness.site": "runs.client.site",
    "runs.importers.claims": "runs.importers.manifest_rules",
    "runs.importers.kernelbench.problems": "runs.importers.kernelbench.problem_code",
    "runs.importers.shapes": "runs.importers.foreign_json",
    "runs.licences": "runs.manifests.licences",
    "runs.observations": "runs.records.observations",
    "runs.records.problems": "runs.records.rerun_inputs",
    "runs.records.shapes": "runs.records.run",
    "runs.scoring.shapes": "runs.scoring.scorecard",
    "runs.search.shapes": "runs.search.results",
    "runs.sizes": "runs.records.sizes",
    "runs.tabular": "runs.rendering.tables",
    "runs.tasks": "runs.catalog.jobs",
    "runs.words": "runs.search.words",
}


class MovedModules(Loader):
    def find_spec(self, name: str, *search: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
