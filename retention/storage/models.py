from typing import Any

from django.db import models

from retention.core.models import UUIDModel
from retention.programmes.models import Programme


class StoredFile(UUIDModel):
    """An immutable file, stored in the database so that workers need no shared disk. `size` is in bytes."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="files")
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class Chunk(models.Model):
    """A zlib-compressed segment of a file, because Postgres cannot return one value of hundreds of megabytes."""

    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="chunks")
    position = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["file", "position"], name="one_chunk_per_position")]

    def __str__(self) -> str:
        return f"{self.file_id}:{self.position}"


def build_file_field(**options: Any) -> Any:
    """Return a foreign key to a `StoredFile`. Rows may share a file; see `delete_unreferenced_files`."""
    return models.ForeignKey(StoredFile, models.RESTRICT, related_name="+", **options)
