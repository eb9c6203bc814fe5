import random

import pytest

from retention.storage import files
from retention.storage.models import Chunk, StoredFile


@pytest.mark.parametrize("size", [0, 1, 999, 1000, 1001, 3500])
def test_file_contents_round_trip(programme_fixture, monkeypatch, size):
    monkeypatch.setattr(files, "CHUNK_BYTES", 1000)
    data = random.Random(size).randbytes(size)
    file = files.save_file_bytes(programme_fixture.programme, "notas.tsv", data)
    assert files.read_file_bytes(StoredFile.objects.get(pk=file.pk)) == data
    assert Chunk.objects.count() == -(-size // 1000)


def test_a_file_deleted_while_it_is_read_is_never_returned_in_part(programme_fixture, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 10)
    chunks = files.iter_file_chunks(files.save_file_bytes(programme_fixture.programme, "notas.tsv", b"x" * 30))
    next(chunks)
    files.delete_unreferenced_files(programme_fixture.programme)
    with pytest.raises(Chunk.DoesNotExist):
        list(chunks)


def test_a_filename_is_escaped_in_content_disposition():
    header = files.build_attachment_response(b"", 'año "1"\r\nSet-Cookie: a/../b.pdf')["Content-Disposition"]
    assert header == "attachment; filename*=utf-8''a%C3%B1o%20%221%22%20%20Set-Cookie%3A%20a-..-b.pdf"
