import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retention.core.graphs import parse_svg_size
from retention.studies.presenters.explorer import MAX_VISIBLE_NODES, TreeExpansion
from retention.studies.presenters.tree_graph import (
    list_nonempty_children,
    render_tree_print_pages,
    render_tree_svg,
)
from retention.studies.presenters.tree_text import TreeFormatter
from tests.studies.explorer.factories import fit_district_tree

WIDE_TREE_OPTIONS = {"row_count": 3000, "district_count": 300}


def test_edges_are_as_thick_as_their_groups_and_are_single_curves():
    tree = fit_district_tree("readable")
    svg = render_tree_svg(TreeFormatter(tree, "outcome"), [0, 1, 2])
    edges = ElementTree.fromstring(svg).findall(".//{*}g[@class='edge']/{*}path")
    assert [edge.get("d").count(",") for edge in edges] == [4, 4]
    first_width, second_width = (float(edge.get("stroke-width")) for edge in edges)
    assert first_width / second_width == pytest.approx(tree.sizes[1] / tree.sizes[2], rel=0.05)


@pytest.mark.parametrize("learner", ["c45", "id3", "readable"])
def test_printed_parts_hold_every_group_at_a_legible_size(learner):
    tree = fit_district_tree(learner)
    pages = render_tree_print_pages(TreeFormatter(tree, "outcome"), 480, 660)
    drawn_nodes = {int(node) for page in pages for node in re.findall(r'id="node(?:-|&#45;)(\d+)', page.svg)}
    assert drawn_nodes == set((tree.sizes > 0).nonzero()[0].tolist())
    for page in pages:
        assert round(page.width) <= 480 and round(page.height) <= 660
        min_font_size = min(map(float, re.findall(r'font-size="([\d.]+)"', page.svg)))
        assert min_font_size * page.width / parse_svg_size(page.svg)[0] >= 7
    referenced_parts = re.findall(r"Continues in part (\d+)", "".join(page.svg for page in pages))
    assert sorted(map(int, referenced_parts)) == list(range(2, len(pages) + 1))


def test_a_split_with_many_branches_shows_its_largest_first_and_more_on_demand():
    tree = fit_district_tree("id3", **WIDE_TREE_OPTIONS)
    expansion = TreeExpansion(tree, (0,))
    assert sorted(tree.sizes[expansion.visible_nodes[1:]]) == sorted(tree.sizes[list_nonempty_children(tree, 0)])[-5:]
    assert len(expansion.expand_selected().visible_nodes) == 21
    assert expansion.collapse_selected().visible_nodes == [0]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 9)), max_size=8))
def test_the_selected_path_stays_visible_within_the_node_limit(actions):
    tree = fit_district_tree("id3", **WIDE_TREE_OPTIONS)
    expansion = TreeExpansion(tree, (0,))
    for node_choice, expansion_count in actions:
        nonempty_nodes = (tree.sizes > 0).nonzero()[0]
        expansion = expansion.select_node(int(nonempty_nodes[node_choice % len(nonempty_nodes)]))
        for _ in range(expansion_count):
            expansion = expansion.expand_selected()
        assert len(expansion.visible_nodes) <= MAX_VISIBLE_NODES
        assert set(tree.get_path(expansion.selected_node)) <= set(expansion.visible_nodes)
        assert all(tree.parents[node] in expansion.visible_nodes for node in expansion.visible_nodes[1:])
