"""Queries for comparisons, and a common interface to the study or adviser that is compared."""

import json
from dataclasses import dataclass
from functools import cached_property

from django.urls import reverse
from django.utils.translation import gettext as _

from engine.core import ColumnLabel, from_json
from engine.learners import BayesianNetwork, StoredNetwork
from engine.messages import build_message
from retention.advising.models import Adviser
from retention.comparisons.messages import ADVISER_FEATURE_LABELS, get_method_name
from retention.comparisons.models import Comparison
from retention.core.labels import LabelFormatter
from retention.jobs.models import ACTIVE_JOB_STATES, Job
from retention.programmes.models import Programme
from retention.storage.files import read_file_bytes
from retention.storage.models import StoredFile
from retention.studies.context import StudyContext
from retention.studies.models import Study, StudyQuerySet


@dataclass(frozen=True)
class ComparisonSubject:
    """The study or adviser of a comparison, with its display labels. `class_labels[0]` is the positive class."""

    source: Study | Adviser
    outcome_label: str
    class_labels: list[str]
    labels: LabelFormatter

    @property
    def is_study(self) -> bool:
        return isinstance(self.source, Study)

    @cached_property
    def comparison(self) -> Comparison | None:
        """The comparison of `source`, or None if none has been started."""
        subject_filter = {"study" if self.is_study else "adviser": self.source}
        return Comparison.objects.select_related("job", "adviser").filter(**subject_filter).first()

    def format_method_name(self, method_key: str) -> str:
        return get_method_name(method_key, self.is_study)

    def build_url(self, page_name: str = "", *url_arguments: str) -> str:
        """Return the URL of the page `page_name`: "start", "network", or "" for the comparison page."""
        subject_kind, pk = ("study", self.source.pk) if self.is_study else ("adviser", self.source.programme_id)
        return reverse(f"comparisons:{subject_kind}_{page_name}".rstrip("_"), args=[pk, *url_arguments])


def build_study_subject(study: Study, study_context: StudyContext) -> ComparisonSubject:
    return ComparisonSubject(study, study_context.outcome_label, study_context.class_names, study_context.labels)


def build_adviser_subject(adviser: Adviser) -> ComparisonSubject:
    labels = LabelFormatter(
        ColumnLabel(feature_name, build_message("core.text", text=str(feature_label)))
        for feature_name, feature_label in ADVISER_FEATURE_LABELS.items()
    )
    return ComparisonSubject(adviser, _("Result in the course"), [_("Does not pass"), _("Passes")], labels)


def load_comparison_network(networks_file: StoredFile, method_key: str) -> BayesianNetwork | None:
    """Return the network of `method_key` in `networks_file`, or None if that method stored none."""
    network_json = json.loads(read_file_bytes(networks_file)).get(method_key)
    return from_json(StoredNetwork, network_json).to_network() if network_json else None


def list_uncompared_studies(programme: Programme) -> StudyQuerySet:
    """Return the finished studies of `programme` that have no comparison result."""
    finished_comparisons = programme.comparisons.filter(study__isnull=False, result__isnull=False)
    return programme.studies.filter_finished().exclude(pk__in=finished_comparisons.values("study"))


def list_study_aucs(programme: Programme) -> list[dict[str, float]]:
    """Return the AUC by method key of each compared study of `programme`."""
    comparisons = programme.comparisons.filter(study__isnull=False, aucs__isnull=False)
    return [auc_by_method or {} for auc_by_method in comparisons.values_list("aucs", flat=True)]


def find_active_comparison_job(programme: Programme) -> Job | None:
    """Return the oldest queued or running job among the study comparisons of `programme`."""
    comparisons = programme.comparisons.filter(study__isnull=False, job__state__in=ACTIVE_JOB_STATES)
    comparison = comparisons.select_related("job").defer("result").order_by("job__created_at").first()
    return comparison.job if comparison else None
