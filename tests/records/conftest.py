import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from engine.tables.io.containers import read_raw_table
from retention.jobs import dispatch, tasks
from retention.records.models import Exports


class ExportWizard:
    """A test client that steps through the export wizard as an analyst. `exports` is the latest version."""

    def __init__(self, programme_fixture):
        self.programme_fixture, self.client = programme_fixture, programme_fixture.create_client()

    def upload_files(self, files, **fields):
        tables = [SimpleUploadedFile(name, content) for name, content in files.items()]
        return self.post_form(
            reverse("records:upload", args=[self.programme_fixture.programme.pk]), {"tables": tables} | fields
        )

    def post_form(self, url, data):
        """Post `data` to `url`, run the queued records tasks and return the response after redirects."""
        response = self.client.post(url, data)
        # Run only this app's tasks. The study and advising jobs that they start are tested elsewhere.
        while part := dispatch.select_ready_parts().filter(task_name__startswith="records.").first():
            tasks.execute_job_part(str(part.pk))
        assert not self.programme_fixture.programme.jobs.filter(state="failed").exists()
        self.last_response = self.client.get(response.url, follow=True) if response.status_code == 302 else response
        return self.last_response

    def open_page(self, view_name, **query):
        self.last_response = self.client.get(
            reverse(f"records:{view_name}", args=[self.exports.pk]), query, follow=True
        )
        return self.last_response

    def submit_form(self, **changes):
        """Submit the form of the last response with its displayed values, overridden by `changes`."""
        initial_values = {field.name: field.value() for field in self.last_response.context["form"]}
        data = {
            name: value
            for name, value in (initial_values | changes).items()
            if value is not None and value is not False
        }
        return self.post_form(self.last_response.request["PATH_INFO"], data)

    def upload_and_confirm(self, files):
        """Upload `files`, accept the proposed columns and meanings, and return the last response."""
        self.upload_files(files)
        self.submit_form()
        return self.submit_form()

    @property
    def exports(self):
        return Exports.objects.latest("version")

    @property
    def current_view_name(self):
        return self.last_response.resolver_match.view_name


_raw_table_cache = {}


def read_raw_table_cached(content, options, progress):
    """Memoize `read_raw_table`: every check rereads the files, and most tests upload the same ones."""
    key = content, repr(options)
    if key not in _raw_table_cache:
        _raw_table_cache[key] = read_raw_table(content, options, progress)
    return _raw_table_cache[key]


@pytest.fixture
def export_wizard(programme_fixture, monkeypatch):
    monkeypatch.setattr("retention.datasets.uploads.read_raw_table", read_raw_table_cached)
    return ExportWizard(programme_fixture)
