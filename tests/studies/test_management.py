from django.urls import reverse
from django.utils import translation

from engine.core.column_kinds import ColumnKind
from engine.tables.steps import Lookup, LookupColumn
from retention.datasets.models import Dataset
from retention.jobs.models import Job
from retention.storage.models import StoredFile
from retention.studies.models import Study
from retention.studies.selectors import load_study_context
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import build_fast_settings, create_finished_study, simulate_students


def post_study_action(programme_fixture, view_name, study, data=None):
    return programme_fixture.create_client().post(
        reverse(f"studies:{view_name}", args=[study.pk]), data or {}, follow=True
    )


def get_latest_study():
    return Study.objects.latest("created_at")


def create_next_version(programme_fixture, study, frame):
    dataset = create_ready_dataset(programme_fixture, frame)
    Dataset.objects.filter(pk=dataset.pk).update(previous_version=study.dataset, version=2)
    return dataset


def test_notes_leave_the_title_in_each_readers_language_and_a_name_replaces_it(programme_fixture):
    study = create_finished_study(programme_fixture)
    post_study_action(programme_fixture, "edit", study, {"name": str(study), "notes": "For the council"})
    with translation.override("es"):
        assert (str(get_latest_study()), get_latest_study().notes) == ("Qué se asocia con «outcome»", "For the council")
    post_study_action(programme_fixture, "edit", study, {"name": "Leavers", "notes": "For the council"})
    assert str(get_latest_study()) == "Leavers"


def test_a_tree_that_uses_a_sensitive_attribute_says_so_and_is_rebuilt_without_it(programme_fixture, run_jobs):
    study = create_finished_study(programme_fixture)
    assert "marked as sensitive" in post_study_action(programme_fixture, "rebuild", study).text
    post_study_action(programme_fixture, "edit", study, {"name": str(study), "sensitive": ["grade"]})
    page = programme_fixture.create_client().get(reverse("studies:dashboard", args=[study.pk])).text
    assert "This tree uses “grade”, which is marked as sensitive" in page
    post_study_action(programme_fixture, "rebuild", study)
    run_jobs()
    rebuilt_context = load_study_context(get_latest_study())
    assert "grade" not in rebuilt_context.result.model.attributes
    assert (rebuilt_context.sensitive_columns, rebuilt_context.used_sensitive_columns) == (["grade"], [])
    assert start_study(study.dataset, programme_fixture.analyst, build_fast_settings()).sensitive_columns == ["grade"]


def test_a_rebuild_also_drops_what_a_step_makes_from_a_sensitive_attribute(programme_fixture, run_jobs):
    fees = Lookup("school", "fees.tsv", ["private", "public"], [LookupColumn("fees", ColumnKind.NUMBER, [9.0, 0.0])])
    study = create_finished_study(programme_fixture, steps=[fees])
    post_study_action(programme_fixture, "edit", study, {"sensitive": ["school"]})
    post_study_action(programme_fixture, "rebuild", study)
    assert get_latest_study().settings.left_out == ["school", "fees"]


def test_a_rerun_on_the_same_data_gives_the_same_result(programme_fixture, run_jobs):
    study = create_finished_study(programme_fixture)
    post_study_action(programme_fixture, "rerun", study, {"dataset": study.dataset_id})
    run_jobs()
    assert get_latest_study() != study
    assert load_study_context(get_latest_study()).result == load_study_context(study).result


def test_the_newest_version_is_offered_and_run_with_the_same_settings(programme_fixture, run_jobs):
    study = create_finished_study(programme_fixture, left_out=["sex"])
    dataset = create_next_version(programme_fixture, study, simulate_students(300))
    assert (
        f'value="{dataset.pk}" selected'
        in programme_fixture.create_client().get(reverse("studies:edit", args=[study.pk])).text
    )
    post_study_action(programme_fixture, "rerun", study, {"dataset": dataset.pk})
    run_jobs()
    assert (get_latest_study().headline.row_count, get_latest_study().settings) == (300, study.settings)


def test_a_version_with_different_columns_requires_confirmation(programme_fixture):
    study = create_finished_study(programme_fixture, left_out=["sex"])
    dataset = create_next_version(programme_fixture, study, simulate_students().rename(columns={"sex": "gender"}))
    page = post_study_action(programme_fixture, "rerun", study, {"dataset": dataset.pk})
    assert "differ in their columns (“gender” and “sex”)" in page.text
    assert (page.context["dataset"], Study.objects.count()) == (dataset, 1)


def test_another_programmes_dataset_cannot_be_studied(programme_fixture):
    study = create_finished_study(programme_fixture)
    other_dataset = create_ready_dataset(programme_fixture, simulate_students())
    Dataset.objects.filter(pk=other_dataset.pk).update(
        programme=programme_fixture.non_member.memberships.get().programme
    )
    post_study_action(programme_fixture, "rerun", study, {"dataset": other_dataset.pk})
    assert Study.objects.count() == 1
    copy_response = programme_fixture.create_client().get(
        reverse("studies:copy", args=[study.pk]), {"dataset": other_dataset.pk}
    )
    assert copy_response.context["dataset"] == study.dataset


def test_deleting_a_study_removes_its_files_and_job_and_keeps_its_dataset(programme_fixture):
    study = create_finished_study(programme_fixture)
    post_study_action(programme_fixture, "delete", study)
    assert (Study.objects.count(), Job.objects.count()) == (0, 0)
    assert list(StoredFile.objects.all()) == [Dataset.objects.get().table]
