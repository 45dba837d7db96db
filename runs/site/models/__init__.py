"""The catalogue's tables and named queries. Only their features' functions write to them."""

from runs.site.models.advisories import Advisory
from runs.site.models.counts import OperationFamilyCount, OutdatedCount, RunCount
from runs.site.models.exports import Export
from runs.site.models.leaders import FamilyLeader, StoredOverview
from runs.site.models.parts import (
    Artifact,
    Definition,
    Environment,
    Gpu,
    Implementation,
    ImplementationVersion,
    Library,
    Operation,
    Protocol,
    Workload,
)
from runs.site.models.projects import Baseline, ChangePoint, Maintainer, Project, ProjectRevision, Series
from runs.site.models.reruns import Rerun, Runner, RunnerRefusal
from runs.site.models.runs import ComparisonGroup, Run
from runs.site.models.sets import BoardEntry, ResultSet, SetMember, SetVersion
from runs.site.models.sources import Licence, Snapshot, Source, Sync
from runs.site.models.surveys import LanguageModel, ServingRun, Survey, SurveyLookups, SurveySnapshot
from runs.site.models.words import Word, WordCount
