"""The search index. It uses plain tables, so that it works alike on SQLite and PostgreSQL."""

from collections.abc import Iterable

from django.db import models

from runs.site.models.sources import Source

MAX_WORD_LENGTH = 60


class WordKind(models.TextChoices):
    OPERATION = "operation"
    SETTING = "setting"  # of one of an operation's workloads, such as a model's name
    IMPLEMENTATION = "implementation"
    # For these the text is a slug, and their counts are the operations of a GPU, an implementation or a source.
    ON_GPU = "on_gpu"
    TIMED_BY = "timed_by"
    FROM_SOURCE = "from_source"
    ANYWHERE = "anywhere"  # with no text
    FAMILY_ON_GPU = "family_on_gpu"  # its target is the hash of a family's name


NAME_KINDS = (WordKind.OPERATION, WordKind.IMPLEMENTATION, WordKind.SETTING)


class Word(models.Model):
    text = models.CharField(max_length=200)
    kind = models.CharField(max_length=16)  # a WordKind
    target = models.BigIntegerField(db_index=True)  # the id of an operation or an implementation
    source = models.ForeignKey(Source, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["text", "kind", "target", "source"], name="one_word_a_source")]

    def __str__(self) -> str:
        return self.text


class WordCountQuerySet(models.QuerySet["WordCount"]):
    def of(self, kind: WordKind, texts: Iterable[str]) -> dict[str, int]:
        """Return how many targets each of these words has, by word."""
        return dict(self.filter(kind=kind, text__in=texts).values_list("text", "targets"))


class WordCount(models.Model):
    """The public vocabulary: how many targets each word has in sources that are not withdrawn."""

    text = models.CharField(max_length=200)
    kind = models.CharField(max_length=16)  # a WordKind
    targets = models.IntegerField()

    objects = WordCountQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["text", "kind"], name="one_count_a_word")]

    def __str__(self) -> str:
        return self.text
