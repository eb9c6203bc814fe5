"""Save, read, serve and delete the files that are stored in the database."""

import io
import mimetypes
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO

import pandas as pd
from django.apps import apps
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.http import HttpResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header

from retention.core.database import purge_deleted_rows
from retention.programmes.models import Programme
from retention.storage.models import Chunk, StoredFile

CHUNK_BYTES = 4 * 1024**2


@transaction.atomic
def save_file_stream(programme: Programme, name: str, stream: IO[bytes]) -> StoredFile:
    """Save the content of `stream` as a file of `programme`, in compressed chunks.

    Call this in the transaction that saves the row referring to the file. Otherwise `delete_unreferenced_files` may
    delete the file first.
    """
    file = StoredFile.objects.create(programme=programme, name=_replace_unprintable_characters(name)[-255:])
    for chunk_index, data in enumerate(iter(partial(stream.read, CHUNK_BYTES), b"")):
        Chunk.objects.create(file=file, position=chunk_index, data=zlib.compress(data, level=1))
        file.size += len(data)
    file.save(update_fields=["size"])
    return file


def save_file_bytes(programme: Programme, name: str, data: bytes) -> StoredFile:
    return save_file_stream(programme, name, io.BytesIO(data))


def iter_file_chunks(file: StoredFile) -> Iterator[bytes]:
    """Yield the content of `file` in decompressed chunks.

    Raise `Chunk.DoesNotExist` if the file is deleted during iteration, so that the content is never silently truncated.
    """
    chunk_index = byte_count = 0
    while byte_count < file.size:
        data = zlib.decompress(Chunk.objects.get(file_id=file.pk, position=chunk_index).data)
        chunk_index, byte_count = chunk_index + 1, byte_count + len(data)
        yield data


def read_file_bytes(file: StoredFile) -> bytes:
    return b"".join(iter_file_chunks(file))


def save_frame(programme: Programme, frame: pd.DataFrame) -> StoredFile:
    """Save `frame` as a Parquet file, which preserves its dtypes and `frame.attrs`."""
    return save_file_bytes(programme, "table.parquet", frame.to_parquet())


def load_frame(file: StoredFile, columns: list[str] | None = None) -> pd.DataFrame:
    """Load a table that `save_frame` saved, with only `columns` if they are given."""
    return pd.read_parquet(io.BytesIO(read_file_bytes(file)), columns=columns)


def delete_unreferenced_files(programme: Programme) -> None:
    """Delete the files of `programme` to which no row refers, and purge them from SQLite's log after the commit."""
    unreferenced_files = programme.files.all()
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if field.related_model is StoredFile and model is not Chunk:
                referring_rows = model._base_manager.filter(**{field.name: OuterRef("pk")})
                unreferenced_files = unreferenced_files.filter(~Exists(referring_rows))
    unreferenced_files.delete()
    transaction.on_commit(purge_deleted_rows)


def build_file_response(file: StoredFile, filename: str = "") -> StreamingHttpResponse:
    """Return a response that streams `file` as an attachment. `filename` defaults to the stored name."""
    headers = _build_download_headers(filename or file.name) | {"Content-Length": str(file.size)}
    return StreamingHttpResponse(iter_file_chunks(file), headers=headers)


def build_attachment_response(data: bytes, filename: str) -> HttpResponse:
    return HttpResponse(data, headers=_build_download_headers(filename))


def _build_download_headers(filename: str) -> dict[str, str]:
    filename = _replace_unprintable_characters(filename).replace("/", "-").replace("\\", "-")
    content_type, compression = mimetypes.guess_type(filename)
    return {
        "Content-Type": content_type if content_type and not compression else "application/octet-stream",
        "Content-Disposition": content_disposition_header(True, filename) or "attachment",
    }


def _replace_unprintable_characters(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
