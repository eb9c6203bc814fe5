"""Read-only queries on export versions, and their conversion to the engine's sources, records and histories."""

from engine.messages import InputError
from engine.records import ExportSource, FileKind, Records, SourcesByKind, StudentHistories, load_records, stack_sources
from retention.datasets.uploads import read_upload
from retention.programmes.models import Programme
from retention.records.models import LOOKUP_FILE_KIND, ConfirmedStep, ExportFile, Exports
from retention.storage.files import load_frame
from retention.studies.models import Study

type SourcesByFile = dict[ExportFile, ExportSource]


def load_export_records(exports: Exports) -> Records:
    """Read the files of `exports`, except lookup tables, and interpret them with its mapping."""
    return load_records(stack_sources_by_kind(read_export_files(exports, list(FileKind))), exports.mapping)


def load_export_histories(exports: Exports) -> StudentHistories:
    """Load the stored histories. Raise `InputError` if `exports` has not been checked since its last change."""
    if exports.histories is None or exports.data_check is None:
        raise InputError("records.not_checked")
    return StudentHistories(load_frame(exports.histories), exports.data_check.programme_summary)


def read_export_files(exports: Exports, kinds: list[str]) -> SourcesByFile:
    """Read the files of `exports` whose kind is in `kinds`."""
    return {file: read_export_file(file) for file in exports.files.filter(kind__in=kinds).select_related("file")}


def read_export_file(file: ExportFile) -> ExportSource:
    return ExportSource(file.file.name, read_upload(file), file.options)


def stack_sources_by_kind(sources_by_file: SourcesByFile) -> SourcesByKind:
    """Concatenate the sources of each `FileKind`. Lookup tables and unused files are omitted."""
    sources_by_kind = {
        kind: [source for file, source in sources_by_file.items() if file.kind == kind] for kind in FileKind
    }
    return {kind: stack_sources(sources) for kind, sources in sources_by_kind.items() if sources}


def select_lookup_sources(sources_by_file: SourcesByFile) -> list[ExportSource]:
    return [source for file, source in sources_by_file.items() if file.kind == LOOKUP_FILE_KIND]


def find_latest_ready_exports(programme: Programme) -> Exports | None:
    """Return the ready export version of `programme` with the highest number, or None."""
    ready_versions = programme.exports.filter(confirmed_step=ConfirmedStep.MEANINGS, histories__isnull=False)
    return ready_versions.order_by("-version").first()


def has_shared_files(exports: Exports) -> bool:
    """Return True if another export version uses any stored file of `exports`."""
    return ExportFile.objects.filter(file__in=exports.files.values("file")).exclude(exports=exports).exists()


def count_derived_studies(exports: Exports) -> int:
    return Study.objects.filter(dataset__in=exports.derivations.values("dataset")).count()
