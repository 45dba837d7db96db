"""Runs and their comparison groups."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn
from uuid import UUID

from django.db import models
from django.urls import reverse

from runs.evidence.doubts import doubts_about
from runs.evidence.metrics import Metric
from runs.evidence.ranking import Profile, ineligible_reasons
from runs.replies.efficiency import Efficiency
from runs.site.models.copies import GroupCopy, RunCopy
from runs.site.models.parts import (
    Environment,
    Gpu,
    Implementation,
    ImplementationVersion,
    Operation,
    Protocol,
    StoredManifest,
    Workload,
)
from runs.site.models.projects import ProjectRevision, Series
from runs.site.models.sources import Snapshot, Source
from runs.text.wording import dotted

# The fields of a run that can be updated. Everything else is fixed when it is published.
STANDING_FIELDS = frozenset(
    {
        *("rank", "verdict", "record_on", "broke_record"),
        *("evidence", "reverified_at", "supersedes", "is_attested", "is_outdated"),
    }
)
LIFECYCLE_FIELDS = frozenset(
    {
        "superseded_by",
        "replaced_by",
        "replacement_reason",
        "retracted_at",
        "retraction_reason",
        "dispute_reason",
        "hold_reason",
        "take_back_reason",
        "corrected_at",
    }
)


class ImmutableRun(TypeError):
    def __init__(self) -> None:
        super().__init__("A published run never changes and is never deleted. Retract or supersede it.")


class GroupQuerySet(models.QuerySet["ComparisonGroup"]):
    def public(self) -> "GroupQuerySet":
        """Return the groups that have a public run."""
        return self.filter(models.Q(source=None) | models.Q(source__may_redistribute=True), run_count__gt=0)


class ComparisonGroup(models.Model):
    """The runs that share a comparison key, and so are ranked against each other."""

    key = models.CharField(max_length=71, unique=True)
    # Set for a source-native group, which belongs to one source. A strict exact one belongs to none.
    source = models.ForeignKey(Source, models.PROTECT, null=True, related_name="groups")
    operation = models.ForeignKey(Operation, models.PROTECT, related_name="groups", db_index=False)
    workload = models.ForeignKey(Workload, models.PROTECT, related_name="groups")
    protocol = models.ForeignKey(Protocol, models.PROTECT, related_name="+")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+")
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="groups")
    timed_pass = models.TextField(blank=True)
    metric = models.TextField()  # as in the comparison key
    size = models.PositiveIntegerField(default=0)  # its ranked runs
    run_count = models.PositiveIntegerField(default=0)  # with the unranked, but not a shared group's withdrawn ones
    is_contested = models.BooleanField(default=False)  # its ranked runs are not all of one implementation
    setup = models.TextField(blank=True)  # the machine and software, in words
    dtypes = models.TextField(blank=True)  # each between spaces
    sizes = models.TextField()  # see runs.importers.sizes

    # Copies, by which a search orders and counts thousands of groups with no join.
    operation_name = models.TextField(default="")
    operation_slug = models.TextField(default="")
    operation_label = models.TextField(default="")

    # By which a family's page finds it. All are empty unless it is in a family, on a GPU with known peaks.
    family = models.TextField(db_default="", default="")
    family_gpu = models.TextField(db_default="", default="")
    family_kind = models.TextField(db_default="", default="")  # its pass, variant, type and bound, each between spaces
    family_sizes = models.TextField(db_default="", default="")
    limit_ns = models.FloatField(null=True)
    is_share_doubted = models.BooleanField(db_default=False, default=False)

    about = models.TextField(default="")  # a GroupCopy
    specs = models.TextField(default="")  # its workload with its facts, protocol and environment, for a run's page
    is_advised = models.BooleanField(default=False)  # an advisory is shown on its problem

    objects = GroupQuerySet.as_manager()
    unstored_runs: Sequence["Run"] = ()  # its runs, while it is a survey's point that is not stored

    class Meta:
        indexes = [
            models.Index(fields=["operation", "gpu"], name="groups_by_operation"),
            models.Index(
                fields=["family", "family_gpu"], condition=models.Q(limit_ns__isnull=False), name="groups_by_family"
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def copy(self) -> GroupCopy:
        return GroupCopy.model_validate_json(self.about)

    @property
    def ranked_by(self) -> Metric:
        return Metric.of(self.metric)

    def efficiency_of(self, value: float | None) -> Efficiency | None:
        """Return how near one of its runs' values is to the hardware's limit, if that is known."""
        return Efficiency.of(self.copy.computation, self.copy.limit, self.ranked_by.nanoseconds(value))

    @property
    def profile(self) -> Profile:
        return Profile.SOURCE_NATIVE if self.source_id else Profile.STRICT_EXACT


UNDOUBTED = models.Q(set_aside="", dispute_reason="")


class RunQuerySet(models.QuerySet["Run"]):
    def public(self) -> "RunQuerySet":
        """Return the runs whose source may be redistributed."""
        return self.filter(source__may_redistribute=True)

    def addressed(self, reference: UUID | str) -> "RunQuerySet":
        """Filter by id if the reference is a UUID, and otherwise by digest."""
        return self.filter(uuid=reference) if isinstance(reference, UUID) else self.filter(digest=reference)

    def corrected(self) -> "RunQuerySet":
        """Return the runs that are retracted, disputed, held, replaced or superseded."""
        return self.exclude(retracted_at=None, dispute_reason="", hold_reason="", replaced_by=None, superseded_by=None)

    def current(self) -> "RunQuerySet":
        """Return the standing runs that passed, have a value, and are neither superseded nor outdated.

        They may still be in doubt.
        """
        return self.standing().filter(status="passed", value__isnull=False, superseded_by=None, is_outdated=False)

    def doubted(self) -> "RunQuerySet":
        """Return the runs that are set aside or disputed."""
        return self.exclude(UNDOUBTED)

    def standing(self) -> "RunQuerySet":
        """Return the runs that are not retracted, held or replaced. These are the ones that count in a series."""
        return self.filter(retracted_at=None, hold_reason="", replaced_by=None)

    def update(self, **fields: Any) -> int:
        """Update the runs. Raise ImmutableRun if any of the fields is fixed at publication."""
        if {name.removesuffix("_id") for name in fields} - STANDING_FIELDS - LIFECYCLE_FIELDS:
            raise ImmutableRun
        return super().update(**fields)

    def delete(self) -> NoReturn:
        raise ImmutableRun


class Run(StoredManifest):
    uuid = models.UUIDField(unique=True)
    metadata = models.TextField()  # of the run, its protocol and its environment
    facts = models.TextField()
    source = models.ForeignKey(Source, models.PROTECT, related_name="runs")
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="runs")
    group = models.ForeignKey(ComparisonGroup, models.PROTECT, related_name="runs", db_index=False)
    version = models.ForeignKey(ImplementationVersion, models.PROTECT, related_name="runs")
    implementation = models.ForeignKey(Implementation, models.PROTECT, related_name="runs", db_index=False)
    about = models.TextField(default="")  # a RunCopy
    status = models.CharField(max_length=32)
    observed_at = models.DateTimeField()
    published_at = models.DateTimeField()
    samples_digest = models.CharField(max_length=71, blank=True)

    # The primary measurement, copied for ranking.
    value = models.FloatField(null=True)
    range_low = models.FloatField(null=True)
    range_high = models.FloatField(null=True)
    interval_low = models.FloatField(null=True)
    interval_high = models.FloatField(null=True)
    peak_memory = models.FloatField(null=True)  # bytes

    # Hashes of (source, machine, external id) and of the figures, which decide what a new import adds.
    lineage_key = models.CharField(max_length=32, blank=True)
    figures_key = models.CharField(max_length=32)

    # A project's run is in a series instead.
    series = models.ForeignKey(Series, models.PROTECT, null=True, related_name="runs", db_index=False)
    revision = models.ForeignKey(ProjectRevision, models.PROTECT, null=True, related_name="runs", db_index=False)

    # Derived.
    set_aside = models.CharField(max_length=20, blank=True, db_default="")  # its first Doubt, other than a dispute
    is_outdated = models.BooleanField(default=False, db_default=False)  # not the main branch's newest in its series
    rank = models.PositiveIntegerField(null=True)
    verdict = models.CharField(max_length=20, blank=True)
    record_on = models.DateField(null=True)  # when it first led its group clearly
    broke_record = models.BooleanField(default=False, db_default=False)  # its record is not its group's first
    evidence = models.CharField(max_length=16)
    reverified_at = models.DateTimeField(null=True)  # the last controlled rerun that agrees
    supersedes = models.UUIDField(null=True)  # the latest run that it supersedes
    is_attested = models.BooleanField(default=False)  # has an attestation, approved or not; saves a query

    # An import sets `superseded_by` by lineage; a moderator or the run's source sets `replaced_by` by choice.
    # They are separate columns so that either can change without undoing the other.
    superseded_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    replaced_by = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    replacement_reason = models.TextField(blank=True)
    retracted_at = models.DateTimeField(null=True)
    retraction_reason = models.TextField(blank=True)
    dispute_reason = models.TextField(blank=True)
    hold_reason = models.TextField(blank=True)
    # Set when its own source has corrected it. It is then replaced or retracted, and no longer part of its lineage.
    take_back_reason = models.TextField(blank=True, db_default="")
    corrected_at = models.DateTimeField(null=True)  # when a correction was last made or undone, for followers

    objects = RunQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["group", "rank"], name="runs_by_group"),
            models.Index(fields=["record_on", "id"], condition=models.Q(record_on__isnull=False), name="records"),
            models.Index(
                fields=["group", "record_on"], condition=models.Q(record_on__isnull=False), name="records_by_group"
            ),
            models.Index(fields=["published_at", "id"], condition=models.Q(broke_record=True), name="broken_records"),
            models.Index(fields=["implementation", "id"], name="runs_by_implementation"),
            models.Index(fields=["implementation", "id"], condition=models.Q(rank__isnull=False), name="ranked"),
            models.Index(fields=["superseded_by"], condition=models.Q(superseded_by__isnull=False), name="superseded"),
            models.Index(fields=["replaced_by"], condition=models.Q(replaced_by__isnull=False), name="replaced"),
            models.Index(fields=["observed_at", "id"], name="runs_by_date"),
            models.Index(fields=["lineage_key"], name="runs_by_lineage"),
            models.Index(fields=["samples_digest"], condition=~models.Q(samples_digest=""), name="runs_by_samples"),
            # SQLite uses an index of `IS NOT NULL` for an equality, and not one of `NOT (… IS NULL)`.
            models.Index(
                fields=["series", "is_outdated"], condition=models.Q(series__isnull=False), name="runs_by_series"
            ),
            models.Index(
                fields=["revision", "series"], condition=models.Q(revision__isnull=False), name="runs_by_revision"
            ),
            models.Index(fields=["group"], condition=models.Q(is_outdated=True), name="outdated"),
            models.Index(fields=["group", "rank"], condition=models.Q(is_outdated=False), name="current"),
            models.Index(fields=["corrected_at"], condition=models.Q(corrected_at__isnull=False), name="corrected"),
        ]

    def save(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ImmutableRun

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.uuid])

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ImmutableRun

    @cached_property
    def copy(self) -> RunCopy:
        return RunCopy.model_validate_json(self.about)

    @property
    def is_stored(self) -> bool:
        """Return whether this run is in the database.

        A survey's timing can be read as a run before it is stored. Until then, it and its parts have negative ids.
        """
        return bool(self.pk > 0)

    @property
    def is_public(self) -> bool:
        """Return whether the run's source may be redistributed, as `RunQuerySet.public` does."""
        return self.source.may_redistribute

    @property
    def public_title(self) -> str:
        group = self.group
        names = (group.copy.operation_name, self.copy.implementation_name, group.copy.gpu_name, group.timed_pass)
        return dotted(names) if self.is_public else "a withdrawn run"

    @property
    def successor_id(self) -> int | None:
        return self.replaced_by_id or self.superseded_by_id

    @property
    def ineligible_reasons(self) -> list[str]:
        return why_unranked(self)


def why_unranked(run: Any) -> list[str]:
    """Return the reasons why a run cannot be ranked. `run` is a `Run`, or a row with the same columns."""
    return ineligible_reasons(
        status=run.status,
        measured=run.value is not None,
        retracted=run.retracted_at is not None,
        superseded=bool(run.replaced_by_id or run.superseded_by_id),
        held=bool(run.hold_reason),
        doubts=doubts_about(set_aside=run.set_aside, is_disputed=bool(run.dispute_reason)),
        outdated=run.is_outdated,
    )


def predecessor_id() -> models.Subquery:
    """Return a subquery for the UUID of the latest run that the outer run supersedes or replaces."""
    earlier = Run.objects.filter(
        models.Q(superseded_by=models.OuterRef("pk")) | models.Q(replaced_by=models.OuterRef("pk"))
    )
    return models.Subquery(earlier.order_by("-observed_at", "-pk").values("uuid")[:1])
