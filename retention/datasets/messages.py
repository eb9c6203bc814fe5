"""Translatable labels, and the templates of the `tables.*` and `datasets.*` message codes."""

from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from engine.core import ColumnKind
from retention.core.formatting import format_number

COLUMN_KIND_LABELS = {
    ColumnKind.NUMBER: _("Number"),
    ColumnKind.CATEGORY: _("Category"),
    ColumnKind.DATE: _("Date"),
    ColumnKind.IDENTIFIER: _("Identifier"),
}
SEPARATOR_LABELS = {"\t": _("tab"), ";": _("semicolon"), ",": _("comma"), "|": _("vertical bar")}
DECIMAL_MARK_LABELS = {",": _("comma"), ".": _("point")}


def _build_line_list_formatter(template: Any) -> Callable[..., str]:
    """Return a formatter that fills `%(lines)s` in `template` with a list of line numbers.

    The formatter's `lines` may be a sample; if so, the total `count` is appended.
    """

    def format_with_lines(count: int, lines: list[int], **unused_params: Any) -> str:
        line_numbers = ", ".join(map(str, lines)) + (f"… ({format_number(count)})" if count > len(lines) else "")
        return template % {
            "lines": ngettext("line %(numbers)s", "lines %(numbers)s", count) % {"numbers": line_numbers}
        }

    return format_with_lines


def _format_student_repeated(file: str, column: str, count: int) -> str:
    """Format the error for repeated keys in a join. `file` is "first" or "second"."""
    template = _(
        "%(which)s has several rows for the same “%(column)s” (students affected: %(count)s), so it cannot "
        "be joined. Remove the repeats or, if it has a row per term or course, upload it as a registrar's export."
    )
    return template % {
        "which": _("The first file") if file == "first" else _("The second file"),
        "column": column,
        "count": format_number(count),
    }


MESSAGES = {
    # Files that cannot be read
    "tables.cannot_open": _("%(path)s cannot be opened. Check its name and that you may read it."),
    "tables.damaged": _("The file is damaged or incomplete. Export it again, or open it and save it as xlsx."),
    "tables.empty": _("The file is empty. Export it again."),
    "tables.no_rows": _("The file has a header but no rows. Export it again with its data."),
    "tables.not_a_table": _("The file is not a table. Export it as TSV, CSV, xlsx, xls or ods."),
    "tables.web_page": _("The file is a web page or XML, whatever its name. Open it in Excel and save it as xlsx."),
    "tables.password": _("The workbook is protected by a password. Save a copy without it."),
    "tables.no_such_sheet": _("The workbook has no sheet “%(sheet)s”. Choose one of: %(sheets)s."),
    "tables.unknown_separator": _("It is not clear what separates the columns. Choose the separator."),
    "tables.spaced_columns": _(
        "The columns are set apart by spaces, so it is not clear where each cell ends. Export the file as TSV or CSV, "
        "or open it in Excel and save it as xlsx."
    ),
    "tables.no_header": _(
        "Line %(line)s holds data where the names of the columns should be. Add a row of names, or set the header's "
        "line (0 if there is none)."
    ),
    "tables.empty_header_line": _("Line %(line)s is empty, so it cannot be the header. Choose another line."),
    "tables.extra_cells": _(
        "Line %(line)s has more cells than the header's %(columns)s (lines affected: %(count)s), so its values would "
        "land in the wrong columns. Remove the stray separator, or put that cell in quotation marks."
    ),
    "tables.open_quote": _(
        "A quotation mark on line %(line)s is never closed, and would swallow the rows after it. Remove or close it."
    ),
    # Limits
    "tables.too_large": _("The file is over the limit of %(megabytes)s MB. Export fewer years or columns."),
    "tables.workbook_too_large": _("Unpacked, the workbook is over the limit of %(megabytes)s MB. Save it as CSV."),
    "tables.too_many_rows": _("The file has more than %(most)s rows. Export fewer years or programmes."),
    "tables.too_many_columns": _("The file has more than %(most)s columns. Export only those that you need."),
    "tables.too_many_cells": _("The table has more than %(most)s cells. Export fewer rows or columns."),
    "tables.too_long_for_excel": _("An Excel sheet holds at most %(most)s rows. Download the table as TSV."),
    # Ambiguities that the user must resolve
    "tables.ambiguous_number": _(
        "In “%(column)s”, %(text)s (line %(line)s) could have decimals or be in the thousands. Choose the decimal mark."
    ),
    "tables.mixed_dates": _(
        "“%(column)s” has dates with the day first (%(day_first)s) and with the month first (%(month_first)s). "
        "Mend the file, or choose the order: dates that do not fit it are left empty."
    ),
    # Notices from reading a file
    "tables.sheet_chosen": _("The sheet “%(sheet)s” was read. The workbook has %(sheets)s."),
    "tables.formats_unread": _("The formats of the cells could not be read, so a cell shown as 85%% is read as 0.85."),
    "tables.title_skipped": _build_line_list_formatter(_("Skipped as a title above the header: %(lines)s.")),
    "tables.empty_rows_skipped": _build_line_list_formatter(_("Skipped as empty: %(lines)s.")),
    "tables.decoration_skipped": _build_line_list_formatter(_("Skipped as rules or repeats of the header: %(lines)s.")),
    "tables.units_skipped": _build_line_list_formatter(_("Skipped as units or a second header: %(lines)s.")),
    "tables.totals_skipped": _build_line_list_formatter(_("Skipped as totals: %(lines)s.")),
    "tables.footer_skipped": _build_line_list_formatter(_("Skipped as notes or totals under the table: %(lines)s.")),
    "tables.remarks_skipped": _build_line_list_formatter(
        _("Skipped as headings or remarks among the rows: %(lines)s.")
    ),
    "tables.rounded_identifiers": _(
        "“%(column)s” has identifiers such as %(text)s, whose last digits a spreadsheet has lost. Use the original "
        "export, without saving it in Excel."
    ),
    "tables.short_rows": _build_line_list_formatter(
        _("Too few cells, so the last ones were taken as empty: %(lines)s.")
    ),
    "tables.empty_columns_skipped": _("Empty columns skipped: %(count)s."),
    "tables.unnamed_column": _("A column has no header, and is called “%(name)s”."),
    "tables.repeated_header": _("The header “%(header)s” is repeated; its other column is called “%(name)s”."),
    "tables.mark_borrowed": _(
        "In “%(column)s”, %(text)s was read with “%(mark)s” as the decimal mark, like the file's other numbers."
    ),
    "tables.day_first_assumed": _("In “%(column)s”, dates such as %(text)s were read with the day first."),
    "tables.dates_restored": _(
        "In “%(column)s”, a spreadsheet had swapped the day and month of dates such as %(text)s. They were put back."
    ),
    "tables.odd_cells": _(
        "In “%(column)s”, cells that could not be read are left empty (%(count)s): %(texts)s. See line %(line)s."
    ),
    "tables.absurd_cells": _(
        "“%(column)s” has absurd values, perhaps from a lost decimal mark (%(count)s): %(texts)s. See line %(line)s."
    ),
    # Codebooks
    "tables.not_a_codebook": _(
        "A code book has three columns: column, code and label. This file has %(count)s; choose another."
    ),
    "tables.code_twice": _("The code %(value)s of “%(column)s” gets a second label on line %(line)s. Keep only one."),
    "tables.codebook_unused": _("The code book names columns that the table does not have (%(count)s): %(columns)s."),
    # Joins
    "tables.join_key_unknown": _("It is not clear which column identifies the student. Choose it in each file."),
    "tables.join_unmatched": _(
        "No student is in both files, going by “%(first)s” and “%(second)s”. Choose the column that identifies the "
        "student in each file."
    ),
    "tables.student_repeated": _format_student_repeated,
    "tables.copies_removed": _("Rows removed as exact copies of another: %(count)s."),
    "tables.in_both_files": _("“%(header)s” differs between the files; the second file's is called “%(name)s”."),
    # Lookups
    "tables.lookup_too_long": _("A lookup table may have %(most)s rows at most. Keep only those that you need."),
    "tables.lookup_unmatched": _("No column of this file holds the values of “%(column)s”. Check the file."),
    "tables.lookup_key_twice": _("“%(value)s” appears again, with other values, on line %(line)s. Keep only one row."),
    "tables.lookup_adds_nothing": _("The file has no column to add. Put the new values beside the ones to look up."),
    # Suspected leakage
    "tables.leak_by_name": _("Its name suggests that it was filled in after the outcome was known."),
    "tables.leak_by_values": _("It tells the outcome almost without error, so it was probably filled in afterwards."),
    "tables.leak_by_emptiness": _("Whether it is empty tells the outcome, so it was probably filled in afterwards."),
    # Datasets
    "datasets.preparing": _("Preparing the dataset %(name)s"),
    "datasets.writing": _("Writing the dataset %(name)s as a file"),
    "datasets.reading_file": _("Reading %(name)s."),
    "datasets.file_read": _("Rows: %(rows)s. Columns: %(columns)s."),
    "datasets.describing": _("Describing the columns."),
    "datasets.repeated_students": _(
        "Students with more than one row, going by “%(column)s”: %(count)s. Studies keep each one's rows together."
    ),
    "datasets.many_rows_each": _(
        "This table has %(rows)s rows for %(students)s students, so it seems to have a row per term or per course. "
        "Upload it as a registrar's export, and each student's outcome and attributes are worked out for you."
    ),
}
