from django.db import models
from django.urls import reverse

from engine.scoring import SchemaMismatch
from retention.core.models import DocumentField
from retention.datasets.models import UploadedTable
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field
from retention.studies.models import Study


class StudentFile(UploadedTable):
    """An uploaded file of students, with its classification by `study` once `job` has finished."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="student_files")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    # Null until the file is classified. `mismatch` lists its differences from the study's input schema.
    mismatch = DocumentField(SchemaMismatch, null=True)
    table = build_file_field(null=True)
    leaf_assignments = build_file_field(null=True)

    def __str__(self) -> str:
        return self.file.name

    def get_absolute_url(self) -> str:
        return reverse("students:file", args=[self.pk])

    @property
    def programme(self) -> Programme:
        return self.study.programme

    @property
    def is_ready(self) -> bool:
        return self.table_id is not None
