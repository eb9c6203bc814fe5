import pytest
from django.urls import reverse

from engine.evaluation.validation import Validation
from engine.messages import build_message
from engine.studies.settings import ExcludedRows, SearchSettings
from engine.trees.pruning import PRUNING_METHODS
from retention.datasets.models import DatasetOrigin
from retention.jobs.models import JobQueue
from retention.studies.forms.study import build_usage_field_name
from retention.studies.models import Study
from retention.studies.presenters import names
from retention.studies.selectors import load_study_context
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import create_finished_study, simulate_students

FAST_FORM_DATA = {"outcome": "outcome", "folds": "2"}


def create_form_url(programme_fixture, frame=None):
    return reverse(
        "studies:new",
        args=[create_ready_dataset(programme_fixture, simulate_students() if frame is None else frame).pk],
    )


def get_attribute_names(study):
    return [attribute.name for attribute in load_study_context(Study.objects.get(pk=study.pk)).result.attributes]


def test_one_button_studies_the_proposed_outcome_and_shows_the_job_meanwhile(programme_fixture, run_jobs):
    client, url = programme_fixture.create_client(), create_form_url(programme_fixture)
    assert '<option value="outcome" selected>' in client.get(url).text
    page = client.post(url, {"outcome": "outcome"}, follow=True)
    assert 'data-job-state="queued"' in page.text
    study = Study.objects.get()
    assert (study.settings.learner, study.settings.validation, study.job.queue) == (
        "readable",
        Validation(),
        JobQueue.QUICK,
    )
    run_jobs()
    assert "Check 10 of 10" in client.get(f"{study.job.get_absolute_url()}?log").text
    assert "the tree was right for" in client.get(reverse("studies:dashboard", args=[study.pk])).text


def test_an_outcome_with_one_class_is_refused_before_any_job(programme_fixture):
    page = programme_fixture.create_client().post(
        create_form_url(programme_fixture, simulate_students().assign(outcome="leaves")), FAST_FORM_DATA
    )
    assert "has only one class" in page.text
    assert not Study.objects.exists()


def test_attribute_usages_and_advanced_fields_are_stored_in_the_settings(programme_fixture):
    attribute_fields = {build_usage_field_name("grade"): "keep", build_usage_field_name("sex"): "leave-out"}
    advanced_fields = {"learner": "c45", "pruning": "pessimistic", "confidence": "0,1", "validation": "split"}
    search_fields = {"search": "", "method": "backward", "scoring": "recall", "recall_class": "leaves"}
    hidden_fields = {"max_leaves": "not a number", "folds": "0"}
    programme_fixture.create_client().post(
        create_form_url(programme_fixture),
        {
            **FAST_FORM_DATA,
            **attribute_fields,
            **advanced_fields,
            **search_fields,
            **hidden_fields,
            "test_percent": "12,5",
        },
    )
    study = Study.objects.get()
    assert study.settings.options == {"pruning": "pessimistic", "confidence": 0.1, "min_leaf": 2}
    assert study.settings.validation == Validation("split", test_share=0.125)
    assert (study.settings.left_out, study.settings.search) == (
        ["cohort", "sex"],
        SearchSettings("backward", "recall", ["grade"], "leaves"),
    )
    assert study.job.queue == JobQueue.LONG


def test_every_pruning_method_is_offered():
    assert tuple(names.PRUNING_METHOD_NAMES) == PRUNING_METHODS


@pytest.mark.parametrize("invalid_fields", [{"folds": "1"}, {"seed": "x"}, {"learner": "c45", "confidence": "0.9"}])
def test_an_invalid_advanced_value_expands_the_advanced_section(programme_fixture, invalid_fields):
    page = programme_fixture.create_client().post(create_form_url(programme_fixture), FAST_FORM_DATA | invalid_fields)
    assert list(page.context["form"].errors) == list(invalid_fields)[-1:]
    assert '<details class="advanced" open>' in page.text


def test_leaving_every_attribute_out_is_refused(programme_fixture):
    page = programme_fixture.create_client().post(
        create_form_url(programme_fixture),
        FAST_FORM_DATA | {build_usage_field_name(name): "leave-out" for name in simulate_students()},
    )
    assert "No attribute is left" in page.text
    assert not Study.objects.exists()


def test_a_search_is_estimated_beforehand_and_one_that_could_not_finish_is_refused(programme_fixture):
    client = programme_fixture.create_client()
    url = create_form_url(programme_fixture, simulate_students().assign(**{f"x{index}": 1.0 for index in range(40)}))
    assert "Estimated time" in client.get(url).text
    exhaustive_search_data = FAST_FORM_DATA | {"method": "exhaustive"}
    assert (
        "or iterate over fewer attributes"
        in client.post(url, exhaustive_search_data, headers={"HX-Request": "true"}).text
    )
    assert "or iterate over fewer attributes" in client.post(url, exhaustive_search_data | {"search": ""}).text
    assert not Study.objects.exists()


def test_the_cohort_and_a_column_flagged_by_name_stay_out_until_they_are_put_back(programme_fixture, run_jobs):
    client = programme_fixture.create_client()
    url = create_form_url(programme_fixture, simulate_students().rename(columns={"school": "Estado actual"}))
    assert "<strong>Estado actual</strong>" in client.get(url).text
    client.post(url, FAST_FORM_DATA)
    client.post(
        url,
        FAST_FORM_DATA
        | {build_usage_field_name("Estado actual"): "iterate", build_usage_field_name("cohort"): "iterate"},
    )
    run_jobs()
    default_attributes, extended_attributes = (
        set(get_attribute_names(study)) for study in Study.objects.order_by("created_at")
    )
    assert extended_attributes - default_attributes == {"Estado actual", "cohort"}


def test_a_leak_found_by_its_values_is_named_and_can_be_put_back_in_a_copy(programme_fixture, run_jobs):
    study = create_finished_study(
        programme_fixture, simulate_students().assign(code=lambda frame: frame["outcome"].cat.codes * 1.0)
    )
    client, url = programme_fixture.create_client(), reverse("studies:copy", args=[study.pk])
    assert "“code” was left out" in client.get(reverse("studies:dashboard", args=[study.pk])).text
    assert "<strong>code</strong>" in client.get(url).text
    client.post(url, {"outcome": "outcome", build_usage_field_name("code"): "iterate"})
    run_jobs()
    copy = Study.objects.exclude(pk=study.pk).get()
    assert "code" in get_attribute_names(copy)
    assert copy.settings.validation.folds == 3


def test_a_derived_table_offers_only_its_own_outcome_and_is_scored_on_later_cohorts(programme_fixture, run_jobs):
    title = build_message("core.text", text="Continues")
    excluded_rows = [ExcludedRows(build_message("core.text", text="Too recent"), 31)]
    origin = DatasetOrigin(
        title, outcome_column="outcome", student_column="student", cohort_column="cohort", excluded_rows=excluded_rows
    )
    client = programme_fixture.create_client()
    url = reverse("studies:new", args=[create_ready_dataset(programme_fixture, simulate_students(), origin=origin).pk])
    assert client.get(url).context["form"].fields["outcome"].choices == [("outcome", "outcome")]
    client.post(url, FAST_FORM_DATA)
    run_jobs()
    study = Study.objects.get()
    assert (str(study), "cohort" in get_attribute_names(study)) == ("Continues", False)
    page = client.get(reverse("studies:dashboard", args=[study.pk])).text
    assert "scored on those from 2017-1 on" in page
    assert "Too recent" in page
