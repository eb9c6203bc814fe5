"""The content of a PDF, as a sequence of blocks. All strings are already translated and are never parsed as markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from retention.core.charts import ChartSpec


@dataclass(frozen=True)
class HeadingBlock:
    """A heading. Levels 1 and 2 are numbered and listed in the table of contents."""

    text: str
    level: int = 1
    starts_new_page: bool = False


@dataclass(frozen=True)
class ParagraphBlock:
    """A paragraph, omitted if `text` is empty. The "intro" style keeps it on the same page as the next block."""

    text: str
    style: Literal["plain", "intro", "lead", "note", "notice", "warning"] = "plain"


@dataclass(frozen=True)
class BulletListBlock:
    items: Sequence[str]


@dataclass(frozen=True)
class StatisticsBlock:
    """A row of key statistics in large type. `items` holds (value, label) pairs."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class DefinitionListBlock:
    """A definition list. `items` holds (term, definition) pairs."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class LegendBlock:
    """The colour legend of the next figure. `items` holds (label, hex colour) pairs."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TableBlock:
    """A table whose columns after the first `text_column_count` are numeric.

    A table that is too wide for the page is split by columns. `has_total_row` prints the last row in bold.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 1
    caption: str = ""
    has_total_row: bool = False


@dataclass(frozen=True)
class ChartBlock:
    """A chart, from the same Vega-Lite `spec` that a page renders."""

    spec: ChartSpec
    caption: str = ""


@dataclass(frozen=True)
class SvgBlock:
    """A figure from SVG source, which must have a `viewBox`."""

    svg: str
    caption: str = ""


PdfBlock = (
    HeadingBlock
    | ParagraphBlock
    | BulletListBlock
    | StatisticsBlock
    | DefinitionListBlock
    | LegendBlock
    | TableBlock
    | ChartBlock
    | SvgBlock
)


@dataclass(frozen=True)
class PdfDocument:
    """A PDF's title page and content.

    `metadata` holds (label, value) pairs. They and `warning` are printed under the title, and `warning` is repeated in
    each page's footer.
    """

    title: str
    subtitle: str
    blocks: Sequence[PdfBlock]
    metadata: Sequence[tuple[str, str]] = ()
    warning: str = ""
