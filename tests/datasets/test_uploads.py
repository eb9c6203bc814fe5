import pytest

from engine.messages import InputError, build_message
from engine.tables.io.base import ReadOptions
from retention.datasets import services
from retention.datasets.forms.uploads import ReadOptionsForm
from retention.datasets.models import UploadSlot
from retention.datasets.uploads import read_upload, restart_upload_reading
from retention.jobs.models import Job
from retention.records import services as records_services
from retention.records.versions import create_export_version
from retention.storage.files import save_file_bytes
from retention.students import services as students_services
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import create_finished_study

CSV_CONTENT = b"student;grade\nA1;7\nA2;8\n"


@pytest.fixture(params=["dataset", "exports", "student file"])
def upload_case(request, programme_fixture):
    """Return (upload, owner of its job, service that rereads it) for each `UploadedTable` model."""
    file = save_file_bytes(programme_fixture.programme, "grades.csv", CSV_CONTENT)
    if request.param == "dataset":
        dataset = create_ready_dataset(programme_fixture)
        return dataset.uploads.create(slot=UploadSlot.FIRST, file=file), dataset, services.update_read_options
    if request.param == "exports":
        version = create_export_version(programme_fixture.programme, programme_fixture.analyst, [])
        return version.files.create(file=file), version, records_services.update_export_read_options
    student_file = create_finished_study(programme_fixture).student_files.create(file=file)
    return student_file, student_file, students_services.reload_student_file


def test_reading_sets_either_the_report_or_the_error(upload_case):
    upload, _, _ = upload_case
    upload.error = build_message("tables.empty")
    assert list(read_upload(upload).frame) == ["student", "grade"]
    assert (upload.report.row_count, upload.report.layout.separator, upload.error) == (2, ";", None)
    assert not ReadOptionsForm(upload).needs_attention

    upload.options = ReadOptions(header_line=9)
    with pytest.raises(InputError):
        read_upload(upload)
    assert (upload.report, upload.error.code) == (None, "tables.empty_header_line")
    assert ReadOptionsForm(upload).needs_attention


def test_rereading_saves_the_options_and_replaces_the_job(programme_fixture, upload_case):
    upload, owner, reread = upload_case
    reread(upload, programme_fixture.analyst, ReadOptions(decimal="."))
    first_job_id = owner.job_id
    form = ReadOptionsForm(upload, {ReadOptionsForm(upload).add_prefix("decimal"): ","})
    assert form.is_valid()
    reread(upload, programme_fixture.analyst, form.to_read_options())
    upload.refresh_from_db()
    owner.refresh_from_db()
    assert upload.options == ReadOptions(decimal=",")
    assert owner.job.is_active
    assert not Job.objects.filter(pk=first_job_id).exists()


def test_the_options_are_rolled_back_if_the_job_cannot_start(upload_case):
    upload, owner, _ = upload_case
    with pytest.raises(ZeroDivisionError):
        restart_upload_reading(upload, ReadOptions(decimal=","), owner=owner, restart_job=lambda: 1 / 0)
    upload.refresh_from_db()
    assert upload.options == ReadOptions()


@pytest.mark.parametrize(("kind", "expected"), [("", None), ("academic", "academic")])
def test_rereading_proposes_the_kind_of_an_unused_export_file_again(programme_fixture, kind, expected):
    version = create_export_version(programme_fixture.programme, programme_fixture.analyst, [])
    file = version.files.create(file=save_file_bytes(programme_fixture.programme, "grades.csv", CSV_CONTENT), kind=kind)
    records_services.update_export_read_options(file, programme_fixture.analyst, ReadOptions())
    assert version.files.get().kind == expected
