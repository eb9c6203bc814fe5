"""Models for datasets and uploaded files, and the documents stored in their fields."""

from dataclasses import dataclass, field
from typing import Annotated

from django.db import models
from django.urls import reverse

from engine.core import ColumnLabel, Key
from engine.messages import Message
from engine.studies import ExcludedRows
from engine.tables import (
    Codebook,
    ColumnProfile,
    ExcludedColumn,
    JoinOptions,
    JoinReport,
    PreparationStep,
    ReadOptions,
    ReadReport,
    StepEffect,
)
from retention.accounts.models import User
from retention.core.messages import format_message
from retention.core.models import DocumentField, UUIDModel
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field


@dataclass(frozen=True)
class DatasetRecipe:
    """The join options and preparation steps of a dataset. Read options are stored on each `Upload`."""

    join: Annotated[JoinOptions, Key("join")] = field(default_factory=JoinOptions)
    steps: Annotated[list[PreparationStep], Key("steps")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class DatasetOrigin:
    """The provenance of a dataset that was derived from the registrar's exports.

    `url` is the page on which it was requested, `labels` are the translatable names of the derived columns and their
    values, and `excluded_rows` counts the students omitted from the table, by reason.
    """

    title: Annotated[Message, Key("title")]
    url: Annotated[str, Key("url")] = ""
    outcome_column: Annotated[str | None, Key("outcome")] = None
    student_column: Annotated[str | None, Key("student")] = None
    cohort_column: Annotated[str | None, Key("cohort")] = None
    labels: Annotated[list[ColumnLabel], Key("labels")] = field(default_factory=list)
    suspected_leaks: Annotated[list[ExcludedColumn], Key("flagged")] = field(default_factory=list)
    excluded_rows: Annotated[list[ExcludedRows], Key("omitted")] = field(default_factory=list)
    notes: Annotated[list[Message], Key("notes")] = field(default_factory=list)
    file_names: Annotated[list[str], Key("files")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class SourceTableSummary:
    """A summary of a dataset's table before its preparation steps.

    `join_error` is set if the two files could not be joined, and `repeated_students_notice` if some students have
    several rows.
    """

    row_count: Annotated[int, Key("rows")] = 0
    profiles: Annotated[list[ColumnProfile], Key("profiles")] = field(default_factory=list)
    first_rows: Annotated[list[list[float | str | None]], Key("first_rows")] = field(default_factory=list)
    join_report: Annotated[JoinReport | None, Key("join")] = None
    join_error: Annotated[Message | None, Key("problem")] = None
    repeated_students_notice: Annotated[Message | None, Key("repeats")] = None
    notices: Annotated[list[Message], Key("notices")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


@dataclass(frozen=True)
class PreparedTableSummary:
    """A summary of a dataset's table after its preparation steps, with one `StepEffect` per step."""

    profiles: Annotated[list[ColumnProfile], Key("profiles")] = field(default_factory=list)
    step_effects: Annotated[list[StepEffect], Key("effects")] = field(default_factory=list)
    suspected_leaks: Annotated[list[ExcludedColumn], Key("flagged")] = field(default_factory=list)
    format: Annotated[int, Key("format")] = 1


class Dataset(UUIDModel):
    """A table with one row per student, either uploaded or derived from the registrar's exports.

    `origin` is None for an uploaded dataset. `row_count` and `column_count` describe the table after its preparation
    steps. `job` is the latest job that builds the table.
    """

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="datasets")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=200, blank=True)
    previous_version = models.ForeignKey("self", models.SET_NULL, null=True, related_name="next_versions")
    version = models.PositiveIntegerField(default=1)
    recipe = DocumentField(DatasetRecipe, default=dict, db_column="recipe_json")
    origin = DocumentField(DatasetOrigin, null=True, db_column="origin_json")
    # Stored before the preparation steps, because a study refits them in each training fold.
    table = build_file_field(null=True)
    # The students whose outcome is not known yet, also stored before the steps.
    current_table = build_file_field(null=True)
    # Set to False by any change to the files or recipe, until the table and its description are rebuilt.
    is_ready = models.BooleanField(default=False)
    row_count = models.PositiveIntegerField(default=0)
    column_count = models.PositiveIntegerField(default=0)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        name = self.name or (format_message(self.origin.title) if self.origin else "")
        return name if self.version == 1 else f"{name} (v{self.version})"

    def get_absolute_url(self) -> str:
        return reverse("datasets:detail", args=[self.pk])

    @property
    def table_uploads(self) -> models.QuerySet[Upload]:
        """The one or two uploads that make up the table, without the codebook."""
        return self.uploads.exclude(slot=UploadSlot.CODEBOOK)

    @property
    def steps(self) -> list[PreparationStep]:
        return self.recipe.steps

    @property
    def labels(self) -> list[ColumnLabel]:
        return self.origin.labels if self.origin else []

    @property
    def profiles(self) -> list[ColumnProfile]:
        """The column profiles after the preparation steps."""
        return self.description.preparation.profiles

    @property
    def suspected_leaks(self) -> list[ExcludedColumn]:
        """The columns that are suspected of leaking the outcome."""
        return self.description.preparation.suspected_leaks

    @property
    def codebook(self) -> Codebook | None:
        return self.description.codebook


class Description(models.Model):
    """The table summaries and codebook of a dataset.

    They are large for a table with thousands of columns, so they have a separate model that dataset lists do not
    load.
    """

    dataset = models.OneToOneField(Dataset, models.CASCADE, primary_key=True, related_name="description")
    source = DocumentField(SourceTableSummary, default=dict, db_column="source_json")
    preparation = DocumentField(PreparedTableSummary, default=dict, db_column="prepared_json")
    codebook = DocumentField(Codebook, null=True, db_column="codebook_json")

    def __str__(self) -> str:
        return str(self.pk)


class UploadSlot(models.IntegerChoices):
    """The purpose of an upload: the main table, a second table to join to it, or the codebook."""

    FIRST = 1
    SECOND = 2
    CODEBOOK = 3


class UploadedTable(UUIDModel):
    """An uploaded file and its read options, with the report or the error of the last read.

    See `retention.datasets.uploads` for the functions that read it and change its options.
    """

    file = build_file_field()
    options = DocumentField(ReadOptions, default=dict)
    report = DocumentField(ReadReport, null=True)
    error = DocumentField(Message, null=True)

    class Meta:
        abstract = True

    @property
    def form_prefix(self) -> str | None:
        """The prefix of this upload's `ReadOptionsForm`, for pages that show several uploads."""
        return None


class Upload(UploadedTable):
    """A file of a dataset. Each `slot` holds at most one."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    slot = models.PositiveSmallIntegerField(choices=UploadSlot)

    class Meta:
        ordering = ["slot"]
        constraints = [models.UniqueConstraint(fields=["dataset", "slot"], name="one_upload_per_slot")]

    @property
    def programme(self) -> Programme:
        return self.dataset.programme

    @property
    def form_prefix(self) -> str:
        return str(self.slot)
