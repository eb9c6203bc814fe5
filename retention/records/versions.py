"""Store a new export version. Separate from `services` because `tasks`, which `services` imports, also needs it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any

from django.db import transaction

from retention.programmes.models import Programme
from retention.records.models import Exports
from retention.storage.files import save_file_stream

type NamedFileStreams = Iterable[tuple[str, IO[bytes]]]


@transaction.atomic
def create_export_version(
    programme: Programme, user: Any, files: NamedFileStreams, previous_version: Exports | None = None
) -> Exports:
    """Create the next export version of `programme` with `files`, without starting its check.

    With `previous_version`, inherit its mapping (except `last_term`), confirmed step, questions and used files. The
    check later removes the inherited files that the new ones replace.
    """
    # Lock the programme, so that concurrent uploads get distinct version numbers.
    Programme.objects.select_for_update().get(pk=programme.pk)
    last_version_number = programme.exports.order_by("-version").values_list("version", flat=True).first() or 0
    exports = Exports(programme=programme, user=user, version=last_version_number + 1)
    if previous_version:
        exports.mapping = replace(previous_version.mapping, last_term=None)
        exports.confirmed_step = previous_version.confirmed_step
        exports.asked_questions = previous_version.asked_questions
    exports.save()
    for file in previous_version.files.exclude(kind="") if previous_version else []:
        exports.files.create(file_id=file.file_id, kind=file.kind, options=file.options, is_carried_over=True)
    save_export_files(exports, files)
    return exports


def save_export_files(exports: Exports, files: NamedFileStreams) -> None:
    for name, stream in files:
        exports.files.create(file=save_file_stream(exports.programme, name, stream))
