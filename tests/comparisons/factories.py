from types import SimpleNamespace

from engine.comparison.result import ComparisonOptions
from retention.comparisons.services import start_comparison
from retention.programmes.models import Programme
from retention.studies.services import start_study
from tests.conftest import ProgrammeFixture
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import build_fast_settings, simulate_students


def create_study_in_programme(programme_id):
    """Create a finished study and return its id. Browser tests call this through `Installation.evaluate_expression`."""
    programme = Programme.objects.get(pk=programme_id)
    user = programme.memberships.get().user
    dataset = create_ready_dataset(SimpleNamespace(programme=programme, analyst=user), simulate_students())
    study = start_study(dataset, user, build_fast_settings(learner="c45"))
    # The embedded server's in-memory broker cannot receive tasks from this process, so run the job here.
    ProgrammeFixture.run_jobs()
    return study.pk


def create_finished_comparison(programme_fixture, subject, methods=("stump", "tan"), **options):
    """Run a comparison of `methods` on `subject`, a study or an adviser. `options` go to `ComparisonOptions`."""
    comparison = start_comparison(subject, programme_fixture.analyst, ComparisonOptions(list(methods), **options))
    programme_fixture.run_jobs()
    comparison.refresh_from_db()
    assert comparison.result, comparison.job.error
    return comparison
