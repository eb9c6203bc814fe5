from django.db import models
from django.urls import reverse

from engine.advising import DEFAULT_WRONG_PASS_COST, AdviceMethod, BacktestResult
from retention.core.models import DocumentField, UUIDModel
from retention.jobs.models import Job
from retention.programmes.models import Programme
from retention.records.models import Exports
from retention.storage.models import build_file_field


class Adviser(UUIDModel):
    """The course advice model of a programme, with its settings and back-test.

    `job` is the latest training job. `transcript` and `model` are null until the first training finishes; during a
    retraining, the previous model stays in use. `cost` is the cost of a wrong "likely to pass", relative to 1 for a
    false warning.
    """

    programme = models.OneToOneField(Programme, models.CASCADE, related_name="adviser")
    # The export version that `transcript` and `model` were built from. Deleting it must delete them too.
    exports = models.ForeignKey(Exports, models.CASCADE, related_name="+")
    method = models.CharField(max_length=20, default=AdviceMethod.FOREST.value)
    cost = models.PositiveSmallIntegerField(default=DEFAULT_WRONG_PASS_COST)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    transcript = build_file_field(null=True)
    model = build_file_field(null=True)
    backtest_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    backtest = DocumentField(BacktestResult, null=True)

    def get_absolute_url(self) -> str:
        return reverse("advising:home", args=[self.programme_id])

    @property
    def is_ready(self) -> bool:
        """Whether a trained model is stored."""
        return self.model_id is not None
