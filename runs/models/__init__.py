"""The catalogue's tables and named queries. Only `runs.catalog` writes to them."""

from runs.models.advisories import Advisory
from runs.models.counts import RunCount
from runs.models.exports import Export
from runs.models.parts import (
    Artifact,
    Definition,
    Environment,
    Gpu,
    Implementation,
    ImplementationVersion,
    Operation,
    Project,
    Protocol,
    Workload,
)
from runs.models.projects import ChangePoint, Maintainer, ProjectRevision, ProjectSource, Series
from runs.models.reruns import Rerun, Runner, RunnerRefusal
from runs.models.runs import ComparisonGroup, Run
from runs.models.sets import BoardEntry, ResultSet, SetMember, SetVersion
from runs.models.sources import Licence, Snapshot, Source, Sync
from runs.models.surveys import LanguageModel, Survey, SurveySnapshot
from runs.models.words import Word, WordCount
