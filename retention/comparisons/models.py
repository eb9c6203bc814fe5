from django.db import models

from engine.comparison import ComparisonResult
from retention.advising.models import Adviser
from retention.core.models import DocumentField, UUIDModel
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.storage.models import build_file_field
from retention.studies.models import Study


class Comparison(UUIDModel):
    """The comparison of methods for either a `study` or an `adviser`; the other field is null.

    `job` is the latest run. `result` is that of the last run that finished.
    """

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="comparisons")
    study = models.OneToOneField(Study, models.CASCADE, null=True, related_name="+")
    adviser = models.OneToOneField(Adviser, models.CASCADE, null=True, related_name="+")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    result = DocumentField(ComparisonResult, null=True, db_column="summary")
    # A copy of `result.auc_by_method`, so that the cross-study ranking need not load `result`.
    aucs = models.JSONField(null=True)
    # A JSON file of the fitted Bayesian networks, by method key.
    networks = build_file_field(null=True)
    # The value of `adviser.model_id` that was compared. Retraining, as after a new export, changes the adviser's.
    adviser_model = models.UUIDField(null=True)

    @property
    def is_outdated(self) -> bool:
        """Whether the adviser has been retrained since `result` was computed."""
        return bool(self.result and self.adviser and self.adviser.model_id != self.adviser_model)
