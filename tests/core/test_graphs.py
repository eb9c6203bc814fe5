import shutil
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.messages import InputError
from retention.core import graphs
from retention.core.messages import format_message

SYNTAX_FRAGMENTS = [
    *"<>&\"'\\[]{}|;\n\0é𝒳",
    "\\N",
    "\\G",
    "\\l",
    "&lt;",
    "&foo;",
    "-->",
    "<b>",
    "</svg>",
    "a",
    " ",
    "--",
    "\ufffe",
]


def build_single_node_graph(text):
    graph = graphs.build_digraph()
    graph.node("0", graphs.format_graph_label(text, width=200))
    return graph


@pytest.mark.parametrize("has_dot", [True, False])
def test_user_text_is_escaped_with_either_engine(has_dot, monkeypatch):
    if not has_dot:
        monkeypatch.setattr(shutil, "which", lambda name: None)

    @settings(max_examples=6)
    @example(SYNTAX_FRAGMENTS)
    @given(st.lists(st.lists(st.sampled_from(SYNTAX_FRAGMENTS), max_size=6).map("".join), min_size=20, max_size=20))
    def check_escaping(texts):
        svgs = graphs.render_graph_svgs([build_single_node_graph(text) for text in texts])
        for text, svg in zip(texts, svgs, strict=True):
            elements = list(ElementTree.fromstring(svg).iter())
            assert {element.tag.split("}")[1] for element in elements} <= {"svg", "g", "path", "polygon", "text"}
            assert not any("style" in element.attrib for element in elements)
            rendered_text = "".join(element.text or "" for element in elements)
            expected_text = "".join(character for character in text if character.isprintable() and character != " ")
            assert "".join(rendered_text.split()) == expected_text

    check_escaping()


def test_long_text_is_wrapped_and_truncated():
    assert graphs.wrap_label_text("one two three four five six", 9, 2) == ["one two", "…five six"]
    assert len(graphs.wrap_label_text("x" * 100_000, 30, 3)) == 3


def test_with_no_engine_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(InputError) as error:
        graphs.render_graph_svgs([build_single_node_graph("a")])
    assert "apt-get install graphviz" in format_message(error.value.message)
