"""The manifests that runs point at, and the named rows that group them.

Manifests and facts are text, not JSON columns: PostgreSQL's jsonb would reorder keys and rewrite numbers.
"""

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse

from runs.site.models.sources import Source, SourceKind


class StoredManifest(models.Model):
    digest = models.CharField(max_length=71, unique=True)
    canonical = models.TextField()  # the bytes that were hashed

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.digest


class Named(models.Model):
    slug = models.CharField(max_length=200, unique=True)
    name = models.CharField(max_length=400)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Operation(Named):
    """The definitions that a source gives one name, such as two versions of one problem."""

    label = models.CharField(max_length=200, blank=True)
    family = models.CharField(max_length=100)
    sort_key = models.TextField(db_index=True)  # derived from its name, and then its slug

    def get_absolute_url(self) -> str:
        return reverse("operation", args=[self.slug])


class Definition(StoredManifest):
    """An OperationSpec manifest."""

    operation = models.ForeignKey(Operation, models.PROTECT, related_name="definitions")
    metadata = models.TextField()
    facts = models.TextField()


class Workload(StoredManifest):
    """A WorkloadCase or WorkloadSuite manifest."""

    uuid = models.UUIDField(unique=True)
    definition = models.ForeignKey(Definition, models.PROTECT, related_name="workloads")
    label = models.TextField()
    metadata = models.TextField()
    facts = models.TextField()


class Library(Named):
    """A SoftwareProject manifest: the code base that an implementation belongs to."""

    manifest = models.TextField()


class Implementation(Named):
    """The versions of one implementation across operations, such as PyTorch eager."""

    library = models.ForeignKey(Library, models.PROTECT, related_name="implementations")

    class Meta:
        indexes = [models.Index(Lower("name"), "id", name="implementations_by_name")]


class ImplementationVersion(StoredManifest):
    """An ImplementationRevision manifest."""

    implementation = models.ForeignKey(Implementation, models.PROTECT, related_name="versions")
    metadata = models.TextField()
    code_digest = models.CharField(max_length=71, blank=True)
    licence = models.CharField(max_length=200, blank=True)


class Protocol(StoredManifest):
    """A BenchmarkProtocol manifest.

    Its metadata is stored with each run, like the environment's, because two machines can share one spec.
    """


class Gpu(Named):
    product = models.CharField(max_length=200)
    vendor = models.TextField()
    architecture = models.TextField()


class Environment(StoredManifest):
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="environments")


class ArtifactQuerySet(models.QuerySet["Artifact"]):
    def public(self) -> "ArtifactQuerySet":
        return self.filter(source__may_redistribute=True)

    def curated(self) -> "ArtifactQuerySet":
        """Return the artifacts of public curated sources. Only their code is sent out to runners."""
        return self.public().filter(source__kind=SourceKind.CURATED)


class Artifact(models.Model):
    """A file held here whose digest a manifest gives: code, raw samples or a log."""

    digest = models.CharField(max_length=71, unique=True)
    size_bytes = models.BigIntegerField()
    file = models.FileField(max_length=200)
    source = models.ForeignKey(Source, models.PROTECT, related_name="artifacts")  # the first to bring it

    objects = ArtifactQuerySet.as_manager()

    def __str__(self) -> str:
        return self.digest

    def text(self) -> str:
        with self.file.open() as stream:
            return str(stream.read().decode(errors="replace"))
