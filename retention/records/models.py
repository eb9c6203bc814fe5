"""Models for the versions of a programme's exports, their files and the datasets derived from them."""

from django.db import models
from django.dispatch import Signal
from django.urls import reverse

from engine.messages import Message
from engine.records import DataCheck, Mapping, Question, Topic
from retention.accounts.models import User
from retention.core.models import DocumentField, UUIDModel
from retention.datasets.models import Dataset, UploadedTable
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field

# Sent with `exports` and `user`, inside the transaction in which a version becomes ready or changes while ready.
exports_ready = Signal()

# The `ExportFile.kind` of a lookup table, which is not a member of the engine's `FileKind`.
LOOKUP_FILE_KIND = "lookup"


class ConfirmedStep(models.IntegerChoices):
    """The last step of the export wizard that the user has confirmed."""

    NOTHING = 0
    COLUMNS = 1
    MEANINGS = 2


class Exports(UUIDModel):
    """One version of a programme's exports: its files, their mapping and the result of the data check."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="exports")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    version = models.PositiveIntegerField()
    # Incremented each time the check is restarted, so that a `Derivation` can be recognized as stale.
    revision = models.PositiveIntegerField(default=0)
    confirmed_step = models.PositiveSmallIntegerField(choices=ConfirmedStep, default=ConfirmedStep.NOTHING)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    mapping = DocumentField(Mapping, default=dict, db_column="stored_mapping")
    # The input error that stopped the last check, which the user must correct.
    error = DocumentField(Message, null=True)
    data_check = DocumentField(DataCheck, null=True, db_column="stored_check")
    asked_questions = DocumentField(list[Question], default=list, db_column="stored_questions")
    # The frame of `StudentHistories`. Set to null by any change, until the next successful check.
    histories = build_file_field(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["programme", "version"], name="one_exports_per_version")]

    def get_absolute_url(self) -> str:
        return reverse("records:exports", args=[self.pk])

    @property
    def questions_by_topic(self) -> dict[Topic, Question]:
        """The last submitted question of each topic, or the default question at checkpoint 1."""
        saved_questions = {question.topic: question for question in self.asked_questions}
        return {topic: saved_questions.get(topic, Question(topic, checkpoint=1)) for topic in Topic}

    @property
    def is_ready(self) -> bool:
        """Whether the mapping is fully confirmed and the files have passed the check since the last change."""
        return self.confirmed_step == ConfirmedStep.MEANINGS and self.histories_id is not None


class ExportFile(UploadedTable):
    """An uploaded file of an export version.

    `kind` is a `FileKind` value, `LOOKUP_FILE_KIND`, "" for an unused file, or None until a kind has been proposed.
    `is_carried_over` marks a file from an earlier upload, which a new file may replace.
    """

    exports = models.ForeignKey(Exports, models.CASCADE, related_name="files")
    kind = models.CharField(max_length=20, null=True)  # noqa: DJ001
    is_carried_over = models.BooleanField(default=False)
    # One [header, sample values] pair per column.
    samples = models.JSONField(default=list)

    class Meta:
        ordering = ["created_at", "pk"]

    @property
    def programme(self) -> Programme:
        return self.exports.programme

    @property
    def form_prefix(self) -> str:
        return str(self.pk)


class Derivation(UUIDModel):
    """The link from a derived dataset to the exports, revision and question that produced it."""

    exports = models.ForeignKey(Exports, models.CASCADE, related_name="derivations")
    dataset = models.OneToOneField(Dataset, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField()
    question = DocumentField(Question)
