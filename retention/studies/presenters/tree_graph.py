"""Render a tree with Graphviz, for the screen or split into printed pages. Lengths are in points.

The graph grows from left to right, which suits long labels and many branches.
"""

import heapq
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import graphviz
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from engine.trees import Tree, build_edge_condition
from retention.core import colours
from retention.core.colours import get_class_colours
from retention.core.formatting import format_number, format_percent
from retention.core.graphs import (
    build_digraph,
    escape_label_line,
    parse_svg_size,
    render_graph_svg,
    render_graph_svgs,
    wrap_label_text,
)
from retention.studies.presenters.tree_text import TreeFormatter, format_student_count

NODE_WIDTH = 147
NODE_FONT_SIZE = 10
_SHARE_BAR_WIDTH = 133
# In characters.
_MAX_LINE_LENGTH = 27
_TABLE_START_TAG = '<table border="0" cellspacing="0" cellpadding="0">'

NODE_ROW_GAP = 7
# The width of an edge that carries every student, as a fraction of the gap between columns.
_MAX_EDGE_WIDTH_FRACTION = 0.45
_EDGE_COLOUR = "#c3cdd8"
_PATH_COLOUR = "#4c7ca5"
_BORDER_COLOUR = "#aab5c1"

_EDGE_PATH_PATTERN = re.compile(r'(?P<head>class="edge[^>]*>\s*<path [^>]*?\bd=")(?P<route>[^"]+)')

# At a smaller scale, the smallest text would be under 7 pt.
_MIN_PRINT_SCALE = 7.02 / NODE_FONT_SIZE
_MAX_PRINT_SCALE = 0.85
_PRINT_COLUMN_GAP = 26


@dataclass(frozen=True)
class RenderOptions:
    """Options for drawing a tree.

    Each node is tinted by its share of class `tint_class`, if set. `highlighted_nodes` and their incoming edges are
    emphasized. `notes_by_node`, if set, replaces the counts of hidden branches. `column_gap` is the distance between
    tree levels.
    """

    tint_class: int | None = None
    highlighted_nodes: Collection[int] = ()
    notes_by_node: Mapping[int, str] | None = None
    column_gap: int = 44


DEFAULT_RENDER_OPTIONS = RenderOptions()


@dataclass(frozen=True)
class TreePrintPage:
    """One printed part of a tree, numbered from 1. `width` and `height` are the size at which to print `svg`."""

    number: int
    root_node: int
    caption: str
    svg: str
    width: float
    height: float


def list_nonempty_children(tree: Tree, node: int) -> list[int]:
    """Return the children of `node` that have students. C4.5 also creates branches for absent categories."""
    return [child for child in tree.get_children(node) if tree.sizes[child] > 0]


def render_tree_svg(
    formatter: TreeFormatter, visible_nodes: Collection[int], options: RenderOptions = DEFAULT_RENDER_OPTIONS
) -> str:
    """Render `visible_nodes` as an SVG to embed in a page."""
    return smooth_svg_edges(render_graph_svg(build_tree_graph(formatter, visible_nodes, options)))


def build_tree_graph(
    formatter: TreeFormatter, visible_nodes: Collection[int], options: RenderOptions = DEFAULT_RENDER_OPTIONS
) -> graphviz.Digraph:
    """Build the graph of `visible_nodes`, with edge widths proportional to the number of students."""
    graph = build_digraph(
        rankdir="LR", ordering="out", ranksep=_format_inches(options.column_gap), nodesep=_format_inches(NODE_ROW_GAP)
    )
    graph.graph_attr.update(splines="line", outputorder="edgesfirst")
    graph.node_attr.update(width=_format_inches(NODE_WIDTH), margin="0.09,0.07", fontsize=str(NODE_FONT_SIZE))
    graph.edge_attr.update(arrowhead="none", tailport="e", headport="w")
    visible_set = set(visible_nodes)
    for node in sorted(visible_set):
        children = list_nonempty_children(formatter.tree, node)
        visible_children = [child for child in children if child in visible_set]
        _add_node(graph, formatter, node, len(visible_children), len(children) - len(visible_children), options)
    for node in sorted(visible_set):
        visible_children = [child for child in formatter.tree.get_children(node) if child in visible_set]
        _add_edges(graph, formatter.tree, node, visible_children, options)
    return graph


def smooth_svg_edges(svg: str) -> str:
    """Replace each edge's route in `svg` with one Bézier curve between the endpoints that Graphviz chose.

    Graphviz's own routes are irregular, which thick edges make obvious.
    """

    def build_curve(edge_match: re.Match[str]) -> str:
        x, y, *_, end_x, end_y = re.findall(r"-?[\d.]+", edge_match["route"])
        middle_x = f"{(float(x) + float(end_x)) / 2:.1f}"
        return f"{edge_match['head']}M{x},{y}C{middle_x},{y} {middle_x},{end_y} {end_x},{end_y}"

    return _EDGE_PATH_PATTERN.sub(build_curve, svg)


def _add_node(
    graph: graphviz.Digraph,
    formatter: TreeFormatter,
    node: int,
    visible_count: int,
    hidden_count: int,
    options: RenderOptions,
) -> None:
    """Add `node` to `graph`. explorer.js and explorer.css depend on its id and CSS classes."""
    note = (
        _describe_hidden_branches(visible_count, hidden_count)
        if options.notes_by_node is None
        else options.notes_by_node.get(node, "")
    )
    state = ("partial" if visible_count else "closed") if hidden_count else ("open" if visible_count else "leaf")
    is_highlighted = node in options.highlighted_nodes
    attributes = {
        "id": f"node-{node}",
        "class": f"{state} marked" if is_highlighted else state,
        "color": colours.ACCENT_COLOUR if is_highlighted else _BORDER_COLOUR,
        "fillcolor": compute_node_fill_colour(formatter.tree, node, options.tint_class),
    }
    graph.node(str(node), render_node_label(formatter, node, options.tint_class, note), **attributes)


def _add_edges(graph: graphviz.Digraph, tree: Tree, node: int, children: list[int], options: RenderOptions) -> None:
    for child_index, child in enumerate(children):
        # Graphviz keeps a high-weight edge horizontal, so such an edge in the middle centres the parent.
        # With an even number of children, that edge leads to an invisible node.
        if 2 * child_index == len(children):
            graph.node(f"middle{node}", "", shape="point", style="invis", width="0.01")
            graph.edge(str(node), f"middle{node}", style="invis", weight="10")
        colour, min_width = (_PATH_COLOUR, 2) if child in options.highlighted_nodes else (_EDGE_COLOUR, 1)
        width = max(min_width, _MAX_EDGE_WIDTH_FRACTION * options.column_gap * tree.sizes[child] / tree.sizes[0])
        is_middle = 2 * child_index + 1 == len(children)
        graph.edge(str(node), str(child), color=colour, penwidth=f"{width:.1f}", weight="10" if is_middle else "1")


def _describe_hidden_branches(visible_count: int, hidden_count: int) -> str:
    if visible_count:
        template = ngettext("%(count)s more branch", "%(count)s more branches", hidden_count)
    else:
        template = ngettext("%(count)s branch inside", "%(count)s branches inside", hidden_count)
    return template % {"count": format_number(hidden_count)} if hidden_count else ""


def _format_inches(points: float) -> str:
    return f"{points / 72:.3f}"


def render_node_label(formatter: TreeFormatter, node: int, tint_class: int | None, note: str) -> str:
    """Render the Graphviz HTML-like label of `node`, ending with `note` if it is not empty.

    It states the share of class `tint_class` or, if that is None, of the majority class.
    """
    class_counts, student_count = formatter.tree.counts[node], formatter.tree.sizes[node]
    class_index = int(class_counts.argmax()) if tint_class is None else tint_class
    attribute_lines, value_lines = _format_node_heading(formatter, node)
    share_text = f"{format_percent(class_counts[class_index] / student_count)} {formatter.class_names[class_index]}"
    secondary_colour = colours.MUTED_TEXT_COLOUR if tint_class is None else colours.TEXT_COLOUR
    rows = [
        *(_render_text_row(line, secondary_colour) for line in attribute_lines),
        *(_render_text_row(line, colours.TEXT_COLOUR, is_heading=True) for line in value_lines),
        _render_share_bar((class_counts / student_count).tolist()),
        *(_render_text_row(line, colours.TEXT_COLOUR) for line in wrap_label_text(share_text, _MAX_LINE_LENGTH, 2)),
        _render_text_row(format_student_count(student_count), secondary_colour),
    ]
    if note:
        rows.append(_render_text_row(note, colours.ACCENT_COLOUR if tint_class is None else colours.TEXT_COLOUR))
    return f"<{_TABLE_START_TAG}{''.join(rows)}</table>>"


def estimate_node_height(formatter: TreeFormatter, node: int) -> float:
    """Estimate the height of `node` in points, including a line for a note."""
    attribute_lines, value_lines = _format_node_heading(formatter, node)
    has_long_class_name = max(map(len, formatter.class_names)) > _MAX_LINE_LENGTH - len("100 % ")
    return 13 * (len(attribute_lines) + has_long_class_name) + 14 * len(value_lines) + 63


def compute_node_fill_colour(tree: Tree, node: int, tint_class: int | None) -> str:
    """Return the colour of `tint_class` blended with white by its share of `node`, or "white" if it is None."""
    if tint_class is None:
        return "white"
    # An opacity of at most 0.5 keeps dark text legible.
    opacity = 0.5 * tree.counts[node, tint_class] / tree.sizes[node]
    channels = bytes.fromhex(get_class_colours(tree.classes)[tint_class][1:])
    return "#" + bytes(round(255 - opacity * (255 - channel)) for channel in channels).hex()


def render_tree_legend(formatter: TreeFormatter, title: str) -> str:
    """Render `title` and the class colours as a Graphviz HTML-like label, for a downloaded picture."""
    heading = "".join(
        _render_text_row(line, colours.TEXT_COLOUR, is_heading=True) for line in wrap_label_text(title, 60, 3)
    )
    legend_rows = "".join(
        f'<tr><td fixedsize="true" width="12" height="12" bgcolor="{colour}"></td>'
        f'<td align="left"><font point-size="10">{escape_label_line(wrap_label_text(name, 60, 1)[0])}</font></td></tr>'
        for name, colour in zip(formatter.class_names, get_class_colours(formatter.class_names), strict=True)
    )
    legend_table = f'<table align="left" border="0" cellspacing="3">{legend_rows}</table>'
    return f"<{_TABLE_START_TAG}{heading}<tr><td>{legend_table}</td></tr></table>>"


def _format_node_heading(formatter: TreeFormatter, node: int) -> tuple[list[str], list[str]]:
    """Return the wrapped lines of the attribute and of the values in the condition that leads to `node`."""
    if node == 0:
        return [], [_("All students")]
    edge_condition = build_edge_condition(formatter.tree, node)
    attribute_lines = wrap_label_text(formatter.labels.format_column(edge_condition.attribute), _MAX_LINE_LENGTH, 3)
    value_lines = wrap_label_text(formatter.format_condition_values(edge_condition, 3), _MAX_LINE_LENGTH - 4, 4)
    return attribute_lines, value_lines


def _render_text_row(line: str, colour: str, is_heading: bool = False) -> str:
    text = f'<font point-size="11"><b>{escape_label_line(line)}</b></font>' if is_heading else escape_label_line(line)
    return f'<tr><td align="left" height="{14 if is_heading else 13}"><font color="{colour}">{text}</font></td></tr>'


def _render_share_bar(shares: list[float]) -> str:
    boundaries = [round(_SHARE_BAR_WIDTH * share) for share in accumulate(shares, initial=0.0)]
    cells = "".join(
        f'<td fixedsize="true" width="{end - start}" height="7" bgcolor="{colour}"></td>'
        for (start, end), colour in zip(pairwise(boundaries), get_class_colours(shares), strict=True)
        if end > start
    )
    spacer_row = '<tr><td height="3"></td></tr>'
    return f"{spacer_row}<tr><td>{_TABLE_START_TAG}<tr>{cells}</tr></table></td></tr>{spacer_row}"


def render_tree_print_pages(formatter: TreeFormatter, width: float = 480, height: float = 660) -> list[TreePrintPage]:
    """Split the full tree into parts that each fit `width` by `height` points at a legible font size."""
    max_column_count = int((width / _MIN_PRINT_SCALE + _PRINT_COLUMN_GAP) // (NODE_WIDTH + _PRINT_COLUMN_GAP))
    # The rendered size depends on the installed fonts, so retry with fewer nodes per page until every page fits.
    for column_count, fill_fraction in (
        (max_column_count, 1),
        (max_column_count, 0.8),
        (max_column_count - 1, 0.8),
        (2, 0.6),
    ):
        roots, svgs = _render_subtrees(formatter, max(2, column_count), fill_fraction * height / _MIN_PRINT_SCALE)
        scales = [
            min(_MAX_PRINT_SCALE, width / svg_width, height / svg_height)
            for svg_width, svg_height in map(parse_svg_size, svgs)
        ]
        if min(scales) >= _MIN_PRINT_SCALE:
            break
    return [
        TreePrintPage(
            page_number, root, formatter.describe_group(root), svg, *(scale * length for length in parse_svg_size(svg))
        )
        for page_number, (root, svg, scale) in enumerate(zip(roots, svgs, scales, strict=True), start=1)
    ]


def _render_subtrees(
    formatter: TreeFormatter, column_count: int, available_height: float
) -> tuple[list[int], list[str]]:
    """Return the root node and the SVG of each page, with at most `column_count` levels per page."""
    subtree_queue = [(0, list_nonempty_children(formatter.tree, 0))]
    graphs = []
    for root, children in subtree_queue:
        visible_nodes, deferred_children = _select_page_nodes(formatter, root, children, column_count, available_height)
        notes = {}
        for node, remaining_children in deferred_children.items():
            subtree_queue.append((node, remaining_children))
            notes[node] = _("Continues in part %(number)s") % {"number": len(subtree_queue)}
        graphs.append(
            build_tree_graph(formatter, visible_nodes, RenderOptions(notes_by_node=notes, column_gap=_PRINT_COLUMN_GAP))
        )
    return [root for root, _children in subtree_queue], [smooth_svg_edges(svg) for svg in render_graph_svgs(graphs)]


def _select_page_nodes(
    formatter: TreeFormatter, root: int, children: list[int], column_count: int, available_height: float
) -> tuple[list[int], dict[int, list[int]]]:
    """Select the nodes under `root` that fit one page, expanding the largest first.

    Return those nodes, and a mapping from node to the children that are deferred to later pages.
    """
    tree = formatter.tree

    def compute_height(nodes: list[int]) -> float:
        return sum(estimate_node_height(formatter, node) + 1.5 * NODE_ROW_GAP for node in nodes)

    visible_nodes = [root]
    for child in children:
        if len(visible_nodes) > 1 and compute_height([child]) > available_height:
            break
        available_height -= compute_height([child])
        visible_nodes.append(child)
    deferred_children = {root: children[len(visible_nodes) - 1 :]}
    frontier = sorted((-tree.sizes[node], node) for node in visible_nodes[1:])
    while frontier:
        _size, node = heapq.heappop(frontier)
        node_children = list_nonempty_children(tree, node)
        extra_height = max(0, compute_height(node_children) - compute_height([node]))
        if extra_height > available_height or tree.depths[node] - tree.depths[root] + 1 >= column_count:
            deferred_children[node] = node_children
            continue
        available_height -= extra_height
        visible_nodes += node_children
        for child in node_children:
            heapq.heappush(frontier, (-tree.sizes[child], child))
    deferred_nodes = sorted(deferred_children, key=tree.get_path)
    return visible_nodes, {node: deferred_children[node] for node in deferred_nodes if deferred_children[node]}
