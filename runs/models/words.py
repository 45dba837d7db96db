from django.db import models

MAX_WORD_LENGTH = 60


class WordKind(models.TextChoices):
    OPERATION = "operation"
    SETTING = "setting"  # of one of an operation's workloads, such as a model's name
    IMPLEMENTATION = "implementation"


class Word(models.Model):
    """The search index. A plain table serves both databases alike."""

    text = models.CharField(max_length=MAX_WORD_LENGTH)
    kind = models.CharField(max_length=16, choices=WordKind)
    target = models.BigIntegerField()  # the id of an operation or an implementation

    class Meta:
        constraints = [models.UniqueConstraint(fields=["text", "kind", "target"], name="one_word_a_target")]

    def __str__(self) -> str:
        return self.text
