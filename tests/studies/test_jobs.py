from django.urls import reverse

from engine.core.labels import ColumnLabel
from engine.messages import build_message
from engine.studies.settings import SearchSettings
from retention.core.messages import format_message
from retention.datasets.tables import save_dataset_table
from retention.jobs import dispatch, tasks
from retention.jobs.models import PartStage
from retention.jobs.services import cancel_job, retry_job
from retention.studies.models import Study
from retention.studies.selectors import load_study_context
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import build_fast_settings, build_study_context, create_finished_study, simulate_students


def test_a_search_whose_parts_end_in_any_order_equals_the_one_run_in_one_process(programme_fixture, settings):
    settings.THREADS = 3
    study = start_study(
        create_ready_dataset(programme_fixture, simulate_students()),
        programme_fixture.analyst,
        build_fast_settings(search=SearchSettings()),
    )
    while part := dispatch.select_ready_parts().last():
        tasks.execute_job_part(str(part.pk))
    # One part for all the students, one for each of the three folds, and one for the earlier cohorts.
    assert study.job.parts.filter(stage=PartStage.BRANCH).count() == 5
    assert load_study_context(Study.objects.get()).result == build_study_context(search=SearchSettings()).result


def test_the_log_names_the_best_subset_so_far_by_its_labels(programme_fixture):
    labels = [ColumnLabel("grade", build_message("core.text", text="First-term average"))]
    study = create_finished_study(programme_fixture, labels=labels, search=SearchSettings("forward"))
    lines = [format_message(line.message) for line in study.job.log_lines]
    assert any(line.startswith("Best subset so far") and "First-term average" in line for line in lines)
    assert sum(line.startswith("Check") and "It chose" in line for line in lines) == 3


def test_a_study_keeps_the_table_that_it_was_started_on(programme_fixture, run_jobs):
    dataset = create_ready_dataset(programme_fixture, simulate_students())
    start_study(dataset, programme_fixture.analyst, build_fast_settings())
    save_dataset_table(dataset, simulate_students(50))
    run_jobs()
    assert Study.objects.get().headline.row_count == 240


def test_every_tab_of_a_failed_study_shows_the_error_and_a_settings_link(programme_fixture, run_jobs):
    study = start_study(
        create_ready_dataset(programme_fixture, simulate_students(8)), programme_fixture.analyst, build_fast_settings()
    )
    run_jobs()
    for tab in ("studies:dashboard", "studies:search", "studies:tree"):
        page = programme_fixture.create_client().get(reverse(tab, args=[study.pk])).text
        assert "Too few rows" in page
        assert "Change the settings" in page


def test_a_cancelled_search_stores_nothing_and_can_be_retried(programme_fixture, run_jobs):
    study = start_study(
        create_ready_dataset(programme_fixture, simulate_students()),
        programme_fixture.analyst,
        build_fast_settings(search=SearchSettings("forward")),
    )
    for _ in range(2):
        tasks.execute_job_part(str(dispatch.select_ready_parts().first().pk))
    cancel_job(study.job)
    run_jobs()
    assert not Study.objects.filter_finished().exists()
    retry_job(study.job)
    run_jobs()
    assert Study.objects.get().headline.all_attributes_scores
