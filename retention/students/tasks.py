"""The tasks that classify an uploaded file of students and write a list of students."""

from engine.messages import InputError
from retention.datasets.presenters import render_table_file
from retention.datasets.uploads import read_upload
from retention.documents.models import Download
from retention.documents.services import write_download
from retention.jobs.context import JobContext
from retention.jobs.registry import register_task
from retention.storage.files import save_file_bytes, save_frame
from retention.students.models import StudentFile
from retention.students.presenters import GroupMemberList, RankedStudentList
from retention.students.selectors import PAST_ROSTER_KEY, get_download_study, get_scored_roster_or_404
from retention.studies.classification import classify_students
from retention.studies.selectors import load_study_context

MAX_FILE_STUDENT_COUNT = 200_000


@register_task("students.classify_file", keys=["pk"])
def classify_student_file(job_context: JobContext, student_file_id: str) -> None:
    """Read and classify an uploaded file, and store the result.

    An `InputError` is stored in the file's `error` and does not fail the job, so that the page can show it beside the
    read options that may fix it.
    """
    student_file = StudentFile.objects.select_related("study__programme", "file").get(pk=student_file_id)
    try:
        cells = read_upload(student_file, lambda fraction, _: job_context.report_progress(fraction / 2))
        if len(cells.frame) > MAX_FILE_STUDENT_COUNT:
            raise InputError("students.too_many", rows=len(cells.frame), most=MAX_FILE_STUDENT_COUNT)
        classified_students = classify_students(
            load_study_context(student_file.study),
            cells.frame,
            student_file.options,
            lambda fraction, _: job_context.report_progress((1 + fraction) / 2),
        )
    except InputError as error:
        with job_context.finish_atomically():
            student_file.error = error.message
            student_file.save(update_fields=["report", "error"])
        return
    with job_context.finish_atomically():
        student_file.mismatch = classified_students.mismatch
        student_file.table = save_frame(student_file.programme, classified_students.table)
        student_file.leaf_assignments = save_file_bytes(
            student_file.programme, "places.npz", classified_students.assignments.to_bytes()
        )
        student_file.save(update_fields=["report", "mismatch", "table", "leaf_assignments"])


@register_task("students.write_spreadsheet", keys=["pk", "roster", "search", "node"])
def write_student_spreadsheet(
    job_context: JobContext, download_id: str, roster_key: str, query: str, node: int
) -> None:
    """Write the students of `roster_key` who match `query` and reach `node` to the download, as a workbook."""

    def build_content(download: Download) -> bytes:
        study = get_download_study(download)
        study_context = load_study_context(study)
        student_list: GroupMemberList | RankedStudentList
        if roster_key == PAST_ROSTER_KEY:
            student_list = GroupMemberList(study_context, node, query)
        else:
            scored_roster = get_scored_roster_or_404(study, study_context, roster_key)
            student_list = RankedStudentList(study_context, scored_roster, query, node)
        return render_table_file(student_list.to_frame(), "xlsx", job_context.report_progress)

    write_download(job_context, download_id, build_content)
