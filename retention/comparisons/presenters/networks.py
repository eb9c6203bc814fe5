"""The graph of a Bayesian network, and the probability table of each node."""

from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from engine.core import ColumnKind
from engine.learners import BayesianNetwork, NetworkNode, find_disclosable_cells, select_populated_cells
from engine.trees import Condition
from retention.comparisons.selectors import ComparisonSubject
from retention.core import colours
from retention.core.formatting import MISSING_VALUE_TEXT, format_number, format_percent
from retention.core.graphs import build_digraph, format_graph_label, render_graph_svg
from retention.studies.presenters.tree_text import format_condition_interval

OUTCOME_NODE_ID = "outcome"
MAX_NETWORK_NODE_COUNT = 120
MAX_NODE_TABLE_ROW_COUNT = 150
MAX_NODE_TABLE_COLUMN_COUNT = 30


@dataclass(frozen=True)
class NodeProbabilityTable:
    """The formatted conditional probability table of a node.

    Each row is a pair of cell lists, which match `parent_headers` and `value_headers`.
    """

    title: str
    explanation: str
    parent_headers: list[str]
    value_headers: list[str]
    rows: list[tuple[list[str], list[str]]]
    is_truncated: bool = False


def build_node_labels(network: BayesianNetwork, subject: ComparisonSubject) -> dict[str, str]:
    """Return the labels of the outcome and the connected nodes, by node id. A feature's id is its index."""
    labels_by_node_id = {
        str(node_index): subject.labels.format_column(network.nodes[node_index].feature.name)
        for node_index in network.connected_nodes
    }
    return {OUTCOME_NODE_ID: subject.outcome_label} | labels_by_node_id


def render_network_svg(network: BayesianNetwork, subject: ComparisonSubject) -> str:
    """Render the outcome and the first `MAX_NETWORK_NODE_COUNT` connected nodes of `network`."""
    labels_by_node_id = dict(list(build_node_labels(network, subject).items())[: MAX_NETWORK_NODE_COUNT + 1])
    graph = build_digraph(rankdir="LR", nodesep="0.12", ranksep="0.4")
    for node_id, node_label in labels_by_node_id.items():
        node_style = {"fillcolor": colours.ACCENT_COLOUR, "fontcolor": "white"} if node_id == OUTCOME_NODE_ID else {}
        graph.node(node_id, format_graph_label(node_label, width=24), id=f"node-{node_id}", height="0.35", **node_style)
    for child_id in list(labels_by_node_id)[1:]:
        if (parent_indices := network.nodes[int(child_id)].parents) is not None:
            # Nearly every node has an edge from the outcome, so these edges are drawn in a light colour.
            graph.edge(OUTCOME_NODE_ID, child_id, color="#c3ccd6", arrowsize="0.6", weight="0")
            for parent_id in filter(labels_by_node_id.__contains__, map(str, parent_indices)):
                graph.edge(parent_id, child_id, color=colours.TEXT_COLOUR, arrowsize="0.7")
    return render_graph_svg(graph)


def build_node_probability_table(
    network: BayesianNetwork, node_id: str, subject: ComparisonSubject, suppress_small_groups: bool
) -> NodeProbabilityTable:
    """Return the table of `node_id`, limited to its largest parent combinations and most frequent values.

    With `suppress_small_groups`, the cells of small groups are hidden and the count column is omitted.
    """
    # The (header, value labels) of each variable that the node is conditioned on.
    parent_columns: list[tuple[str, list[str]]] = []
    if node_id == OUTCOME_NODE_ID:
        title, explanation = subject.outcome_label, _("How common each outcome is before anything else is known.")
        counts, probabilities, value_labels = network.class_counts, network.priors, subject.class_labels
    else:
        node = network.nodes[int(node_id)]
        title, value_labels = subject.labels.format_column(node.feature.name), _format_node_values(node, subject)
        if node.parents is None:
            explanation = _("It says nothing about the outcome by itself, but changes how other attributes are read.")
            counts = node.counts.sum(axis=0)
            probabilities = counts / counts.sum()
        else:
            explanation = _("Each row is a group of past cases, and gives the chance of each value within it.")
            parent_columns.append((subject.outcome_label, subject.class_labels))
            for parent_index in node.parents:
                parent = network.nodes[parent_index]
                parent_header = subject.labels.format_column(parent.feature.name)
                parent_columns.append((parent_header, _format_node_values(parent, subject)))
            counts, probabilities = node.counts, node.probability_table
    is_disclosable = find_disclosable_cells(counts) if suppress_small_groups else np.ones(counts.shape, dtype=bool)
    parent_combinations, column_indices, is_truncated = select_populated_cells(
        counts * is_disclosable, MAX_NODE_TABLE_ROW_COUNT, MAX_NODE_TABLE_COLUMN_COUNT
    )
    rows = []
    for combination in parent_combinations:
        parent_cells = [labels[index] for (_header, labels), index in zip(parent_columns, combination, strict=True)]
        value_cells = [
            format_percent(probabilities[*combination, index])
            if is_disclosable[*combination, index]
            else MISSING_VALUE_TEXT
            for index in column_indices
        ]
        if not suppress_small_groups:
            value_cells.append(format_number(counts[combination].sum()))
        rows.append((parent_cells, value_cells))
    parent_headers = [header for header, _labels in parent_columns]
    value_headers = [value_labels[column_index] for column_index in column_indices]
    if not suppress_small_groups:
        value_headers.append(_("Cases"))
    return NodeProbabilityTable(title, explanation, parent_headers, value_headers, rows, is_truncated)


def _format_node_values(node: NetworkNode, subject: ComparisonSubject) -> list[str]:
    """Return a label for each category or bin of `node`, followed by the label for missing values."""
    feature = node.feature
    if feature.kind == ColumnKind.CATEGORY:
        value_labels = [subject.labels.format_value(feature.name, category) for category in feature.categories]
    else:
        bounds = zip([None, *feature.bin_edges], [*feature.bin_edges, None], strict=True)
        value_labels = [
            format_condition_interval(Condition(feature.name, feature.kind, lower_bound, upper_bound))
            for lower_bound, upper_bound in bounds
        ]
    return [*value_labels, _("blank")]
