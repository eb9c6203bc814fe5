"""The form that assigns a kind to each export file and a column to each role."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from engine.records import (
    REQUIRED_ROLES,
    ColumnAssignment,
    FileKind,
    Mapping,
)
from retention.records.messages import (
    FILE_KIND_LABELS,
    format_role_name,
)
from retention.records.models import ExportFile

# Roles whose value may be joined from two columns, such as a year and a term number.
_TWO_COLUMN_ROLES = ("term", "entry_term", "degree_term", "course")


class ColumnRolesForm(forms.Form):
    """The kind of each export file, and the header assigned to each role.

    The fields are named `kind-FILE_ID` and `KIND-ROLE-INDEX`, where INDEX is 1 for the second column of a two-column
    role and 0 otherwise.
    """

    def __init__(self, data: Any, files: list[ExportFile], mapping: Mapping) -> None:
        super().__init__(data)
        self.export_files, self.mapping = files, mapping
        kind_choices = [*FILE_KIND_LABELS.items(), ("", _("Not used"))]
        for file in files:
            self.fields[f"kind-{file.pk}"] = forms.ChoiceField(
                label=file.file.name, choices=kind_choices, initial=file.kind or "", required=False
            )
        samples_by_kind = {file.kind: file.samples for file in reversed(files) if file.samples}
        self.columns = [column for column in mapping.columns if column.file_kind in samples_by_kind]
        self.headers_by_kind = {
            kind: [header for header, _values in file_samples] for kind, file_samples in samples_by_kind.items()
        }
        for column in self.columns:
            self._add_role_fields(column, samples_by_kind[column.file_kind])

    def _add_role_fields(self, column: ColumnAssignment, samples: list) -> None:
        # Headers are submitted by index, because browsers normalize the spaces and line breaks in a value.
        choices = [
            (str(index), Truncator(f"{header} ({', '.join(values)})").chars(70))
            for index, (header, values) in enumerate(samples)
        ]
        headers = self.headers_by_kind[column.file_kind]
        selected_indices = [str(headers.index(header)) for header in column.headers if header in headers]
        role_label = format_role_name(column.file_kind, column.role)
        labels = [role_label]
        if column.role in _TWO_COLUMN_ROLES:
            labels.append(_("%(role)s: second column, to join") % {"role": role_label})
        for index, label in enumerate(labels):
            self.fields[f"{column.file_kind}-{column.role}-{index}"] = forms.ChoiceField(
                label=label, choices=[("", "—"), *choices], initial=[*selected_indices, "", ""][index], required=False
            )

    def _list_field_names(self, column: ColumnAssignment) -> list[str]:
        return [name for name in self.fields if name.startswith(f"{column.file_kind}-{column.role}-")]

    def _list_selected_headers(self, column: ColumnAssignment) -> list[str]:
        header_indices = [self.cleaned_data[name] for name in self._list_field_names(column)]
        return [self.headers_by_kind[column.file_kind][int(index)] for index in header_indices if index]

    @property
    def kind_fields(self) -> list[tuple[ExportFile, forms.BoundField]]:
        return [(file, self[f"kind-{file.pk}"]) for file in self.export_files]

    @property
    def sections(self) -> list[dict[str, Any]]:
        """One dict per file kind, with its `name`, `main_fields`, `advanced_fields` and `unassigned_headers`.

        The main fields are those that are assigned or required. Unassigned headers are listed only for academic and
        admission files, where they can become attributes.
        """
        sections = []
        for kind in dict.fromkeys(column.file_kind for column in self.columns):
            kind_columns = [column for column in self.columns if column.file_kind == kind]
            main_fields: list[forms.BoundField] = []
            advanced_fields: list[forms.BoundField] = []
            for column in kind_columns:
                first_field, *second_fields = (self[name] for name in self._list_field_names(column))
                is_main_role = bool(column.headers) or column.role in REQUIRED_ROLES[kind]
                (main_fields if is_main_role else advanced_fields).append(first_field)
                (main_fields if len(column.headers) > 1 else advanced_fields).extend(second_fields)
            unassigned_headers = [
                header for header in self.headers_by_kind[kind] if header not in self.mapping.get_assigned_headers(kind)
            ]
            unassigned_headers = unassigned_headers if kind in (FileKind.ACADEMIC, FileKind.ADMISSION) else []
            sections.append(
                {
                    "name": FILE_KIND_LABELS[kind],
                    "main_fields": main_fields,
                    "advanced_fields": advanced_fields,
                    "unassigned_headers": unassigned_headers,
                }
            )
        return sections

    def find_changed_kinds(self) -> dict[ExportFile, str]:
        """Return the submitted kind of each file whose kind changed."""
        selected_kinds = {file: self.cleaned_data[f"kind-{file.pk}"] for file in self.export_files}
        return {file: kind for file, kind in selected_kinds.items() if kind != file.kind}

    def to_mapping(self) -> Mapping:
        """Return the mapping with the submitted columns.

        Settings that depend on a changed column or file kind are cleared, so that the next check proposes them again.
        """
        affected_kinds = {
            kind for file, new_kind in self.find_changed_kinds().items() for kind in (file.kind, new_kind)
        }
        columns = [
            replace(column, headers=self._list_selected_headers(column))
            for column in self.columns
            if column.file_kind not in affected_kinds
        ]
        mapping = replace(self.mapping, columns=columns)

        def has_role_changed(*roles: str) -> bool:
            kind = FileKind.ACADEMIC
            return any(mapping.get_headers(kind, role) != self.mapping.get_headers(kind, role) for role in roles)

        if has_role_changed("term"):
            mapping = replace(mapping, parts=[], last_term=None, suspended_terms=[], complete_terms=[])
        if has_role_changed("course", "grade", "status") or FileKind.SCALE in affected_kinds:
            mapping = replace(mapping, pass_mark=None, statuses=[], letters=[])
        if has_role_changed("course"):
            mapping = replace(mapping, plan=None, final_course=None)
        return replace(mapping, programmes=[]) if has_role_changed("programme") else mapping
