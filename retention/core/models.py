"""The base model, the typed JSON field and the record of recent form submissions."""

import uuid
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from django.db import models
from django.db.models.query_utils import DeferredAttribute
from django.utils import timezone

from engine.core import from_json, to_json


class DocumentDescriptor(DeferredAttribute):
    """Keeps a `DocumentField`'s JSON in the instance, and decodes it once, on the first read."""

    field: DocumentField[Any]

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        if instance is None:
            return self
        data = super().__get__(instance, cls)
        if data is None:
            return None
        cached_data, document = instance.__dict__.get(self._cache_name, (None, None))
        if cached_data is not data:
            document = from_json(self.field.document_type, data)
            instance.__dict__[self._cache_name] = (data, document)
        return document

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self.field.attname] = self.field.encode_document(value)

    @property
    def _cache_name(self) -> str:
        return f"_{self.field.attname}_document"


class DocumentField[T](models.JSONField):
    """A JSON column whose attribute is a `document_type`: a stored dataclass, or a list of them.

    Assignment, `create()`, `update()` and `filter()` accept a document or its JSON. `values()` returns JSON, and key
    lookups name stored keys. Documents are immutable: to change one, assign a new one. Migrations, and therefore
    backups, see a plain `JSONField`.
    """

    descriptor_class = DocumentDescriptor

    @overload
    def __init__(self, document_type: type[T], *, null: Literal[False] = False, **options: Any) -> None: ...
    @overload
    def __init__[D](
        self: DocumentField[D | None], document_type: type[D], *, null: Literal[True], **options: Any
    ) -> None: ...
    def __init__(self, document_type: Any, **options: Any) -> None:
        self.document_type = document_type
        super().__init__(**options)

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __get__(self, instance: None, owner: Any) -> Self: ...
        @overload
        def __get__(self, instance: object, owner: Any) -> T: ...
        def __get__(self, instance: Any, owner: Any) -> Any: ...
        def __set__(self, instance: Any, value: T) -> None: ...  # type: ignore[override]

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.JSONField", args, options

    def clone(self) -> Any:
        _, _, args, options = self.deconstruct()
        return models.JSONField(*args, **options)

    def encode_document(self, value: Any) -> Any:
        """Return the JSON of `value` if it is a document, and otherwise `value` itself."""
        is_document = any(map(is_dataclass, value)) if isinstance(value, list) else is_dataclass(value)
        return to_json(value, self.document_type) if is_document else value

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(self.encode_document(value))

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        """Return the JSON as it is held, so that saving a row does not decode its documents."""
        return DeferredAttribute(self).__get__(model_instance)


class UUIDModel(models.Model):
    """A model with a random primary key, so that a URL does not reveal how many rows exist."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        # Without `force_update`, saving would reinsert a row that was deleted after a job loaded it.
        if not self._state.adding:
            options["force_update"] = True
        super().save(**options)


class Submission(models.Model):
    """A recent form submission, for `DuplicateSubmissionMiddleware`.

    `key` is the hash of the request. `location` is the URL to which the view redirected, or empty while the view runs.
    """

    key = models.CharField(primary_key=True, max_length=64)
    location = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.key
