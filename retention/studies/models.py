from django.db import models
from django.urls import reverse

from engine.findings import Findings
from engine.messages import Message
from engine.studies import Settings, StudyHeadline, StudyRecipe
from retention.accounts.models import User
from retention.core.messages import format_message
from retention.core.models import DocumentField, UUIDModel
from retention.datasets.models import Dataset
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field


class StudyQuerySet(models.QuerySet["Study"]):
    def filter_finished(self) -> StudyQuerySet:
        return self.filter(result__isnull=False)


class Study(UUIDModel):
    """A tree fitted and evaluated on a snapshot of a dataset.

    Only `name`, `notes` and `sensitive_columns` change once the study is finished.
    """

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="studies")
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="studies")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    # `title` is translated for each reader, and is displayed while `name` is empty.
    title = DocumentField(Message)
    name = models.CharField(max_length=200, blank=True)
    notes = models.TextField(blank=True)
    sensitive_columns = models.JSONField(default=list)

    # The inputs, frozen when the study starts. `source` is the dataset's table.
    settings = DocumentField(Settings)
    recipe = DocumentField(StudyRecipe)
    source = build_file_field()
    current_students = build_file_field(null=True)

    # The outputs, null until the job finishes. `table` holds the rows that were studied.
    headline = DocumentField(StudyHeadline, null=True, db_column="summary")
    findings = DocumentField(Findings, null=True)
    result = build_file_field(null=True)
    table = build_file_field(null=True)
    held_out_predictions = build_file_field(null=True)
    fold_models = build_file_field(null=True)

    objects = StudyQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name or format_message(self.title)

    def get_absolute_url(self) -> str:
        return reverse("studies:summary", args=[self.pk])

    @property
    def is_finished(self) -> bool:
        return self.result_id is not None
