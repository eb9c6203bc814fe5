"""Browser steps shared by the tests that need a study."""

from types import SimpleNamespace

from django.urls import reverse

from retention.programmes.models import Programme
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import simulate_students


def open_new_study(browser_session, row_count, learner="readable"):
    """Run a study of `row_count` simulated students, with current students, and wait for its summary page."""
    page = browser_session.page
    page.goto(
        browser_session.installation.evaluate_expression(
            f"module({__name__!r})._create_study_form_url({browser_session.programme_id!r}, {row_count})"
        )
    )
    page.get_by_text("Advanced", exact=True).click()
    page.get_by_label("Learner").select_option(learner)
    page.get_by_label("Folds").fill("3")
    page.get_by_role("button", name="Build the tree").click()
    page.get_by_text("What the data show").wait_for()


def _create_study_form_url(programme_id, row_count):
    programme = Programme.objects.get(pk=programme_id)
    programme_fixture = SimpleNamespace(programme=programme, analyst=programme.memberships.get().user)
    dataset = create_ready_dataset(
        programme_fixture,
        simulate_students(row_count),
        current_students=simulate_students(30, seed=1).drop(columns="outcome"),
    )
    return reverse("studies:new", args=[dataset.pk])


def upload_table(browser_session, path):
    """Upload the table at `path` in the browser and return the URL of its study form."""
    page = browser_session.page
    page.goto(f"/programmes/{browser_session.programme_id}/data/table/")
    page.locator("input[type=file]").first.set_input_files(path)
    page.locator("main form button.primary").click()
    return page.locator("a[href$='/new-study/']").first.get_attribute("href")
