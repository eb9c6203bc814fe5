"""Build Graphviz graphs and render them as SVG, with the `dot` executable if installed and otherwise pygraphviz."""

import html
import re
import shutil
import subprocess
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import graphviz

from engine.messages import InputError
from retention.core import colours

GRAPH_FONT = "Liberation Sans,Arial,sans-serif"

# The Graphviz library has global state, so it is not thread-safe.
_pygraphviz_lock = Lock()


def build_digraph(**attributes: str) -> graphviz.Digraph:
    """Return an empty graph with the application's fonts and colours, and `attributes` as graph attributes."""
    font_attributes = {"fontname": GRAPH_FONT, "fontsize": "11", "fontcolor": colours.TEXT_COLOUR}
    box_attributes = {"shape": "box", "style": "rounded,filled", "fillcolor": "white", "color": colours.OUTLINE_COLOUR}
    return graphviz.Digraph(
        graph_attr={"bgcolor": "transparent", "fontname": GRAPH_FONT} | attributes,
        node_attr=font_attributes | box_attributes,
        edge_attr=font_attributes | {"color": colours.OUTLINE_COLOUR},
    )


def format_graph_label(text: str, width: int = 30, max_line_count: int = 3) -> str:
    """Return `text` wrapped and escaped as an HTML-like label for a node or an edge."""
    return "<" + "<br/>".join(map(escape_label_line, wrap_label_text(text, width, max_line_count))) + ">"


def wrap_label_text(text: str, width: int, max_line_count: int) -> list[str]:
    """Wrap `text` into 1 to `max_line_count` lines, each about as wide as `width` lower-case letters.

    Text that does not fit is replaced by an ellipsis, and unprintable characters by spaces.
    """
    if len(text) > 2 * (max_length := width * max_line_count):
        text = f"{text[:max_length]}…{text[-max_length:]}"
    text = "".join(character if character.isprintable() or character == "\u00a0" else " " for character in text).strip()
    line_length = max(2, round(width * len(text) / (sum(map(_estimate_character_width, text)) or 1)))
    wrapped_lines = textwrap.wrap(text, line_length) or ["\u00a0"]
    if len(wrapped_lines) <= max_line_count:
        return wrapped_lines
    if max_line_count == 1:
        return [text[: line_length - 1].rstrip() + "…"]
    # Keep the end of the text, because long names often differ only there.
    return [*wrapped_lines[: max_line_count - 1], "…" + text[1 - line_length :].lstrip()]


def _estimate_character_width(character: str) -> float:
    """Return the approximate width of `character` relative to a lower-case letter."""
    if character in "MW@" or unicodedata.east_asian_width(character) in "WF":
        return 2
    return 1.4 if character.isupper() or character in "mw" else 1


def escape_label_line(line: str) -> str:
    """Escape a `line` from `wrap_label_text` for an HTML-like label.

    Graphviz expands backslash sequences even in such a label, and fails to parse a lone `]`.
    """
    return html.escape(line).replace("\\", "\\\\").replace("]", "&#93;")


def render_graph_svg(graph: graphviz.Digraph | str) -> str:
    """Return `graph` as an `<svg>` element, cached by its DOT source."""
    return _render_cached_svg(str(graph))


@lru_cache(maxsize=128)
def _render_cached_svg(source: str) -> str:
    return render_graph_svgs([source])[0]


def render_graph_svgs(graphs: Sequence[graphviz.Digraph | str]) -> list[str]:
    """Return an `<svg>` element for each of `graphs`. Raise `InputError` if Graphviz is missing or fails.

    The elements have no `style` attributes, which the Content-Security-Policy would block.
    """
    sources = [str(graph) for graph in graphs]
    output = _render_with_dot(sources) if shutil.which("dot") else _render_with_pygraphviz(sources)
    # The <title> elements contain node identifiers, which browsers would show as tooltips.
    stripped_output = re.sub(r"<!--.*?-->|<title>.*?</title>", "", output.decode(), flags=re.DOTALL)
    return re.findall(r"<svg\b.*?</svg>", stripped_output, flags=re.DOTALL)


def _render_with_dot(sources: list[str]) -> bytes:
    try:
        return graphviz.pipe("dot", "svg", "".join(sources).encode(), quiet=True)
    except subprocess.CalledProcessError as error:
        raise InputError("core.no_graphviz") from error


def _render_with_pygraphviz(sources: list[str]) -> bytes:
    try:
        import pygraphviz
    except ImportError as error:
        raise InputError("core.no_graphviz") from error
    with _pygraphviz_lock:
        return b"".join(pygraphviz.AGraph(string=source).draw(format="svg", prog="dot") for source in sources)


def parse_svg_size(svg: str) -> tuple[float, float]:
    """Return the width and height of a Graphviz `svg`, in points."""
    width, height = re.findall(r'"([\d.]+)pt"', svg)[:2]
    return float(width), float(height)


def check_graphviz() -> None:
    """Render a test graph, which also loads the fonts. Raise `InputError` if Graphviz is unavailable."""
    graph = build_digraph()
    graph.node("0", format_graph_label("Retention"))
    render_graph_svg(graph)
