import io
from pathlib import Path

from engine.messages import build_message
from engine.records.mapping import FileKind, Mapping
from retention.jobs import tasks as jobs_tasks
from retention.jobs.services import start_job
from retention.records import tasks
from retention.records.models import ConfirmedStep
from retention.records.versions import create_export_version

COHORT_DIRECTORY = Path(__file__).parents[1] / "engine" / "records" / "cohort"
COHORT_FILES = {
    kind: COHORT_DIRECTORY / f"{kind}.tsv" for kind in FileKind if (COHORT_DIRECTORY / f"{kind}.tsv").exists()
}


def create_confirmed_exports(programme, paths, mapping=None):
    """Create a ready export version from `paths` (by file kind), leaving no job and sending no signal."""
    exports = create_export_version(
        programme, None, [(path.name, io.BytesIO(path.read_bytes())) for path in paths.values()]
    )
    for kind, path in paths.items():
        exports.files.filter(file__name=path.name).update(kind=kind)
    exports.mapping = mapping or Mapping()
    exports.save()
    job = start_job(
        programme,
        None,
        title=build_message("records.checking"),
        owner=exports,
        task=tasks.run_export_check,
        arguments={"pk": str(exports.pk), "is_trusted": False},
    )
    jobs_tasks.execute_job_part(str(job.parts.get().pk))
    job.delete()
    exports.refresh_from_db()
    assert exports.histories, exports.error
    exports.confirmed_step = ConfirmedStep.MEANINGS
    exports.save()
    return exports
