"""Write operations on advisers."""

from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from engine.messages import build_message
from retention.advising.models import Adviser
from retention.advising.selectors import find_adviser
from retention.advising.tasks import train_adviser, write_backtest_pdf
from retention.documents.models import Download
from retention.documents.services import start_pdf
from retention.jobs.services import cancel_job, start_job
from retention.programmes.models import Programme
from retention.records.models import Exports
from retention.records.selectors import find_latest_ready_exports


@transaction.atomic
def start_adviser_training(exports: Exports, user: Any) -> Adviser:
    """Queue a training job for the programme of `exports`, and cancel the previous one.

    The adviser is created if the programme has none.
    """
    programme = Programme.objects.select_for_update().get(pk=exports.programme_id)
    adviser, _created = Adviser.objects.get_or_create(programme=programme, defaults={"exports": exports})
    if adviser.job:
        cancel_job(adviser.job)
    adviser.job = start_job(
        programme,
        user,
        title=build_message("advising.training_job"),
        owner=adviser,
        task=train_adviser,
        arguments={"pk": str(adviser.pk)},
        result_url=adviser.get_absolute_url(),
    )
    adviser.save(update_fields=["job"])
    return adviser


def retrain_adviser_on_new_exports(exports: Exports, user: Any, **signal_kwargs: Any) -> None:
    """Handle `exports_ready`: retrain the programme's adviser, if any, when `exports` is the latest ready version."""
    if find_adviser(exports.programme) and exports == find_latest_ready_exports(exports.programme):
        start_adviser_training(exports, user)


def update_adviser_settings(adviser: Adviser, user: Any, *, cost: int, method: str) -> None:
    """Save `cost` and `method`, and retrain `adviser` if `method` changed."""
    Adviser.objects.filter(pk=adviser.pk).update(cost=cost, method=method)
    if method != adviser.method:
        start_adviser_training(adviser.exports, user)


def start_backtest_pdf(adviser: Adviser, user: Any) -> Download:
    """Queue the back-test PDF of `adviser`. The download is deleted with the adviser's export version."""
    return start_pdf(
        adviser.programme,
        user,
        owner=adviser.exports,
        title=build_message("advising.pdf_job"),
        task=write_backtest_pdf,
        arguments={"adviser": str(adviser.pk)},
        filename=f"{_('Back-test of course advice')} - {adviser.programme}",
        back_url=reverse("advising:backtest", args=[adviser.programme_id]),
    )
