from engine.messages import build_message
from retention.documents.models import Download, DownloadKind
from retention.jobs.models import Job, JobState
from retention.storage.files import save_file_bytes
from tests.access import VIEWER, AccessRule

RULES = {"documents:detail": AccessRule(VIEWER, ("pdf",)), "documents:download": AccessRule(VIEWER, ("pdf",))}


def create_fixtures(programme_fixture, fixtures):
    programme = programme_fixture.programme
    job = Job.objects.create(programme=programme, title=build_message("core.text", text="A PDF"), state=JobState.DONE)
    file = save_file_bytes(programme, "report.pdf", b"%PDF-1.7")
    pdf = Download.objects.create(
        programme=programme, kind=DownloadKind.PDF, name="report", extension="pdf", back_url="/", job=job, file=file
    )
    return {"pdf": pdf}
