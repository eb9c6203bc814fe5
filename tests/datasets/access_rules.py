from django.core.files.base import ContentFile

from retention.datasets.models import UploadSlot
from retention.datasets.services import create_dataset, start_dataset_download
from tests.access import ANALYST, AccessRule
from tests.datasets.factories import create_ready_dataset

RULES = {
    "datasets:list": AccessRule(ANALYST, ("programme",)),
    "datasets:upload": AccessRule(ANALYST, ("programme",)),
    "datasets:detail": AccessRule(ANALYST, ("uploaded dataset",)),
    "datasets:kinds": AccessRule(ANALYST, ("uploaded dataset",), "post", status=302),
    "datasets:spellings": AccessRule(ANALYST, ("uploaded dataset",), "post", status=302),
    "datasets:join": AccessRule(ANALYST, ("uploaded dataset",), "post", status=302),
    "datasets:put_file": AccessRule(ANALYST, ("uploaded dataset",), "post", status=302),
    "datasets:reading": AccessRule(ANALYST, ("dataset file",), "post", status=302),
    "datasets:remove_file": AccessRule(ANALYST, ("dataset file",), "post", status=302),
    "datasets:steps": AccessRule(ANALYST, ("dataset",)),
    "datasets:add_step": AccessRule(ANALYST, ("dataset", "regroup"), query={"column": "region"}),
    "datasets:undo_step": AccessRule(ANALYST, ("dataset", 0, 1), "post", status=302),
    "datasets:version": AccessRule(ANALYST, ("dataset",)),
    "datasets:rename": AccessRule(ANALYST, ("dataset",), "post", status=302),
    "datasets:delete": AccessRule(ANALYST, ("dataset",)),
    "datasets:download": AccessRule(ANALYST, ("dataset",)),
    "datasets:written": AccessRule(ANALYST, ("dataset download",)),
    "datasets:written_file": AccessRule(ANALYST, ("dataset download",)),
}


def create_fixtures(programme_fixture, fixtures):
    files = {
        UploadSlot.FIRST: ContentFile(b"student\tregion\nA001\tNorth\nA002\tSouth\n", "admission.tsv"),
        UploadSlot.SECOND: ContentFile(b"student\tgrade\nA001\t7.5\nA003\t9\n", "academic.tsv"),
    }
    uploaded_dataset = create_dataset(programme_fixture.programme, programme_fixture.analyst, files)
    dataset = create_ready_dataset(programme_fixture)
    download = start_dataset_download(dataset, programme_fixture.analyst, "tsv")
    programme_fixture.run_jobs()
    return {
        "dataset": dataset,
        "uploaded dataset": uploaded_dataset,
        "dataset file": uploaded_dataset.uploads.get(slot=UploadSlot.SECOND),
        "dataset download": download,
    }
