from django.db import models

from retention.core.models import UUIDModel
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field


class DownloadKind(models.TextChoices):
    # Any member may download a PDF, so it must contain no student rows and no figures about small groups.
    PDF = "pdf"
    DATASET = "dataset"
    STUDENT_LIST = "student_list"


class Download(UUIDModel):
    """A file that a job writes for a user. It is deleted with its job, and therefore with the job's owner."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="downloads")
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20, choices=DownloadKind)
    # The file name without its extension. If it is empty, the task names the file.
    name = models.TextField(blank=True)
    extension = models.CharField(max_length=10)
    language = models.CharField(max_length=10)
    back_url = models.TextField(blank=True)
    # Null until the job is done.
    file = build_file_field(null=True)

    def get_absolute_url(self) -> str:
        return self.job.result_url

    @property
    def filename(self) -> str:
        return f"{self.name}.{self.extension}"
