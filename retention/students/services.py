"""Create, reload and delete uploaded files of students, and start spreadsheet downloads."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from engine.messages import build_message
from engine.tables import ReadOptions
from retention.datasets.uploads import restart_upload_reading
from retention.documents.models import Download, DownloadKind
from retention.documents.services import start_download
from retention.jobs.services import delete_with_dependents, start_job
from retention.storage.files import delete_unreferenced_files, save_file_stream
from retention.students.models import StudentFile
from retention.students.selectors import CURRENT_ROSTER_KEY, PAST_ROSTER_KEY
from retention.students.tasks import classify_student_file, write_student_spreadsheet
from retention.studies.models import Study


@transaction.atomic
def create_student_file(study: Study, user: Any, upload: UploadedFile) -> StudentFile:
    """Store `upload` and enqueue the job that classifies it with `study`."""
    student_file = StudentFile.objects.create(
        study=study, file=save_file_stream(study.programme, upload.name or "", upload)
    )
    _start_classification_job(student_file, user)
    return student_file


def reload_student_file(student_file: StudentFile, user: Any, options: ReadOptions) -> None:
    """Discard the classification of `student_file`, and read and classify it again with `options`."""

    def restart_job() -> None:
        if student_file.job:
            student_file.job.delete()
        student_file.report = student_file.error = student_file.mismatch = None
        student_file.table = student_file.leaf_assignments = None
        _start_classification_job(student_file, user)
        delete_unreferenced_files(student_file.programme)

    restart_upload_reading(student_file, options, owner=student_file, restart_job=restart_job)


def delete_student_file(student_file: StudentFile) -> None:
    delete_with_dependents(student_file.programme, student_file, is_in_programme_report=False)


def _start_classification_job(student_file: StudentFile, user: Any) -> None:
    student_file.job = start_job(
        student_file.programme,
        user,
        title=build_message("students.job", name=str(student_file)),
        owner=student_file,
        task=classify_student_file,
        arguments={"pk": str(student_file.pk)},
        result_url=student_file.get_absolute_url(),
    )
    student_file.save()


def start_spreadsheet_download(study: Study, user: Any, name: str, roster_key: str, query: str, node: int) -> Download:
    """Enqueue a job that writes the students of `roster_key` who match `query` and reach `node` as a workbook."""
    return start_download(
        study.programme,
        user,
        kind=DownloadKind.STUDENT_LIST,
        owner=study if roster_key in (PAST_ROSTER_KEY, CURRENT_ROSTER_KEY) else study.student_files.get(pk=roster_key),
        title=build_message("students.writing", name=name),
        task=write_student_spreadsheet,
        arguments={"roster": roster_key, "search": query, "node": node},
        url_name="students:spreadsheet",
        extension="xlsx",
        name=name,
    )
