"""Render a `PdfDocument` with Typst. The blocks are passed as JSON, so their text is never part of the Typst source."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import typst
import vl_convert
from django.conf import settings
from django.utils.translation import gettext as _

from retention.core import colours
from retention.core.charts import ChartSpec, apply_chart_theme
from retention.core.formatting import is_spanish
from retention.documents.blocks import (
    BulletListBlock,
    ChartBlock,
    DefinitionListBlock,
    HeadingBlock,
    LegendBlock,
    ParagraphBlock,
    PdfBlock,
    PdfDocument,
    StatisticsBlock,
    SvgBlock,
    TableBlock,
)

TYPST_TEMPLATE_PATH = settings.ASSETS_DIR / "templates" / "documents" / "document.typ"
MAX_NUMERIC_COLUMN_COUNT = 8

# The text area of an A4 page, minus the height of a heading and a caption.
MAX_FIGURE_WIDTH_POINTS, MAX_FIGURE_HEIGHT_POINTS = 481, 640
MIN_FONT_SIZE_POINTS = 7.05
# A chart's 12 px labels print at 9 pt.
POINTS_PER_PIXEL = 0.75
CHART_WIDTH_PIXELS = int(MAX_FIGURE_WIDTH_POINTS / POINTS_PER_PIXEL)

_VIEW_BOX_PATTERN = re.compile(r'<svg[^>]*\sviewBox="\S+ \S+ (\S+) (\S+)"')
_GENERIC_FONT_PATTERN = re.compile(r'(<text[^>]*\sfont-family="[^"]*)sans-serif')
_FONT_SIZE_PATTERN = re.compile(r'<text[^>]*\sfont-size="([\d.]+)')
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ufffe\uffff]")
_LONG_WORD_PATTERN = re.compile(r"\S{28,}")


class FigureSize(NamedTuple):
    """The printed width and height of a figure, in points."""

    width: float
    height: float

    @property
    def fits_page(self) -> bool:
        return self.width <= MAX_FIGURE_WIDTH_POINTS + 0.5 and self.height <= MAX_FIGURE_HEIGHT_POINTS + 0.5


def render_pdf(document: PdfDocument) -> bytes:
    """Return `document` as PDF bytes, with its fixed labels in the active language."""
    content = _sanitize_strings(
        {
            "title": document.title,
            "subtitle": document.subtitle,
            "metadata": document.metadata,
            "warning": document.warning,
            "contents_label": _("Contents"),
            "page_label": _("Page"),
            "of_label": _("of"),
        }
    )
    content |= {
        "blocks": [_serialize_block(part) for block in document.blocks for part in _split_wide_table(block)],
        "language": "es" if is_spanish() else "en",
        "colours": {
            "text": colours.TEXT_COLOUR,
            "muted": colours.MUTED_TEXT_COLOUR,
            "grid": colours.GRID_COLOUR,
            "accent": colours.ACCENT_COLOUR,
        },
    }
    return typst.compile(TYPST_TEMPLATE_PATH, sys_inputs={"document": json.dumps(content)})


def render_chart_svg(spec: ChartSpec) -> str:
    """Render `spec` as SVG without loading external data. A "container" width becomes the width of the page."""
    if spec.get("width") == "container":
        spec = spec | {"width": CHART_WIDTH_PIXELS, "autosize": {"type": "fit-x", "contains": "padding"}}
    return vl_convert.vegalite_to_svg(apply_chart_theme(spec), allowed_base_urls=[])


def compute_printed_size(svg: str) -> FigureSize:
    """Return the size at which `svg` fits the page, but with no text smaller than `MIN_FONT_SIZE_POINTS`.

    If the result does not fit, the Typst template gives the figure a larger page.
    """
    view_box = _VIEW_BOX_PATTERN.search(svg)
    assert view_box, "svg has no viewBox attribute"
    width, height = float(view_box[1]), float(view_box[2])
    min_legible_scale = MIN_FONT_SIZE_POINTS / min(map(float, _FONT_SIZE_PATTERN.findall(svg)), default=float("inf"))
    fitting_scale = min(POINTS_PER_PIXEL, MAX_FIGURE_WIDTH_POINTS / width, MAX_FIGURE_HEIGHT_POINTS / height)
    scale = max(min_legible_scale, fitting_scale)
    return FigureSize(width * scale, height * scale)


def add_fallback_font(svg: str) -> str:
    """Replace the generic `sans-serif` family in `svg` with Libertinus Serif.

    Typst embeds that font and it is no wider than Arial, so text fits its box on a machine without fonts.
    """
    return _GENERIC_FONT_PATTERN.sub(r"\1Libertinus Serif", svg)


def _split_wide_table(block: PdfBlock) -> Iterator[PdfBlock]:
    """Yield `block`, or its parts if it is a table with over `MAX_NUMERIC_COLUMN_COUNT` numeric columns.

    Each part repeats the text columns.
    """
    if not isinstance(block, TableBlock) or len(block.header) <= block.text_column_count + MAX_NUMERIC_COLUMN_COUNT:
        yield block
        return
    for start in range(block.text_column_count, len(block.header), MAX_NUMERIC_COLUMN_COUNT):
        header, *rows = (
            [*row[: block.text_column_count], *row[start : start + MAX_NUMERIC_COLUMN_COUNT]]
            for row in (block.header, *block.rows)
        )
        yield replace(block, header=header, rows=rows)


def _serialize_block(block: PdfBlock) -> dict[str, Any]:
    if not isinstance(block, ChartBlock | SvgBlock):
        return _sanitize_strings(_serialize_text_block(block))
    svg = block.svg if isinstance(block, SvgBlock) else render_chart_svg(_sanitize_strings(block.spec, is_prose=False))
    size = compute_printed_size(svg)
    return {
        "kind": "figure",
        "caption": _sanitize_strings(block.caption),
        "svg": add_fallback_font(svg),
        "fits_page": size.fits_page,
        "width": size.width,
        "height": size.height,
    }


def _serialize_text_block(
    block: HeadingBlock
    | ParagraphBlock
    | BulletListBlock
    | StatisticsBlock
    | DefinitionListBlock
    | LegendBlock
    | TableBlock,
) -> dict[str, Any]:
    """Return `block` under the keys that the Typst template reads."""
    match block:
        case HeadingBlock():
            return {
                "kind": "heading",
                "text": block.text,
                "level": block.level,
                "starts_new_page": block.starts_new_page,
            }
        case ParagraphBlock():
            return {"kind": "paragraph", "text": block.text, "style": block.style}
        case BulletListBlock():
            return {"kind": "bullet_list", "items": block.items}
        case StatisticsBlock():
            return {"kind": "statistics", "items": block.items}
        case DefinitionListBlock():
            return {"kind": "definition_list", "items": block.items}
        case LegendBlock():
            return {"kind": "legend", "items": block.items}
        case TableBlock():
            return {
                "kind": "table",
                "header": block.header,
                "rows": block.rows,
                "text_column_count": block.text_column_count,
                "caption": block.caption,
                "has_total_row": block.has_total_row,
            }


def _sanitize_strings(value: Any, is_prose: bool = True) -> Any:
    """Return `value` with the control characters in its nested strings, which XML forbids, replaced by spaces.

    If `is_prose`, also insert zero-width spaces in long words, so that they wrap within a column.
    """
    if isinstance(value, dict):
        return {key: _sanitize_strings(item, is_prose) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sanitize_strings(item, is_prose) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    text = _CONTROL_CHARACTER_PATTERN.sub(" ", str(value))
    return _LONG_WORD_PATTERN.sub(lambda word: "\u200b".join(textwrap.wrap(word[0], 12)), text) if is_prose else text
