import html
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from django.urls import reverse

from engine.core.column_kinds import ColumnKind
from engine.tables.steps import Bin, Fill, Lookup, LookupColumn
from retention.studies.selectors import load_study_context
from tests.studies.explorer.factories import simulate_district_students
from tests.studies.factories import create_finished_study, simulate_students


@pytest.fixture
def study(programme_fixture):
    return create_finished_study(
        programme_fixture, simulate_district_students(missing_fraction=0), learner="c45", options={"confidence": 0.5}
    )


def get_study_page(programme_fixture, view_name, study, role="analyst", *url_arguments, **query):
    return programme_fixture.create_client(role).get(
        reverse(f"studies:{view_name}", args=[study.pk, *url_arguments]), query
    )


def load_tree(study):
    return load_study_context(study).result.model.tree


def post_classification_form(programme_fixture, study, role="analyst", **values):
    form = get_study_page(programme_fixture, "classify", study, role).context["form"]
    data = {name: values.get(field.label, "") for name, field in form.fields.items()}
    return programme_fixture.create_client(role).post(reverse("studies:classify", args=[study.pk]), data)


def test_a_node_opens_and_closes_and_its_panel_gives_its_students(programme_fixture, study):
    tree = load_tree(study)
    node = int(next(node for node in tree.levels[2] if not tree.is_leaf(node)))
    expanded_state = get_study_page(programme_fixture, "scene", study, node=node, open="0", action="expand").json()
    assert {visible_node["parent"] for visible_node in expanded_state["nodes"].values()} == {-1, *tree.get_path(node)}
    assert f"{tree.sizes[node]:.0f} students" in expanded_state["panel"]
    assert expanded_state["crumbs"].count("<li>") == expanded_state["svg"].count(" marked") == 3
    collapsed_state = get_study_page(
        programme_fixture, "scene", study, node=node, open=expanded_state["open"], action="collapse"
    ).json()
    assert node not in {visible_node["parent"] for visible_node in collapsed_state["nodes"].values()}


def test_a_mistyped_link_still_opens_the_tree(programme_fixture, study):
    for query in ({"node": "x"}, {"node": 10**30}, {"colour": 99, "open": "1.999999"}, {"open": "²", "action": "x"}):
        assert (
            get_study_page(programme_fixture, "tree", study, **query).context["explorer_state"].expansion.selected_node
            == 0
        )


def test_a_viewer_finds_no_small_group_by_any_link_download_or_rule(programme_fixture, study):
    small_nodes = np.flatnonzero((load_tree(study).sizes > 0) & (load_tree(study).sizes < 10))

    def get_displayed_sizes(role):
        responses = [
            get_study_page(programme_fixture, "scene", study, role, node=node, action="expand")
            for node in small_nodes[:5]
        ]
        responses.append(get_study_page(programme_fixture, "picture", study, role, "svg", whole=""))
        text = "".join(response.content.decode() for response in responses)
        rules = get_study_page(programme_fixture, "rules", study, role, sort="size", rising="").context["rules"]
        return [*map(float, re.findall(r"([\d.]+) students?\b", text)), rules[0][1].student_count]

    assert min(get_displayed_sizes("analyst")) < 10 <= min(get_displayed_sizes("viewer"))
    assert "The students in this group" not in get_study_page(programme_fixture, "tree", study, "viewer").text


def test_svg_and_png_downloads_are_self_contained(programme_fixture, study):
    svg = ElementTree.fromstring(get_study_page(programme_fixture, "picture", study, "viewer", "svg").content)
    assert {"leaves", "stays", "All students"} <= {text.strip() for text in svg.itertext()}
    assert get_study_page(programme_fixture, "picture", study, "viewer", "png").content.startswith(b"\x89PNG")


def test_rules_sort_by_any_column_either_way(programme_fixture, study):
    sizes = [
        rule.student_count
        for _, rule in get_study_page(programme_fixture, "rules", study, sort="size").context["rules"]
    ]
    shares = [
        rule.class_shares[1]
        for _, rule in get_study_page(programme_fixture, "rules", study, sort="1", rising="").context["rules"]
    ]
    assert (sizes, shares) == (sorted(sizes, reverse=True), sorted(shares))


def test_the_riskiest_group_heads_the_rules_and_has_the_highest_risk_that_the_tree_gives(programme_fixture):
    study = create_finished_study(programme_fixture, simulate_district_students())
    tree = load_tree(study)
    highest_risk_node = get_study_page(programme_fixture, "tree", study).context["explorer_state"].highest_risk_node_id
    assert tree.probabilities[highest_risk_node, 0] == tree.probabilities[tree.leaves, 0].max()
    assert get_study_page(programme_fixture, "rules", study).context["rules"][0][0] == highest_risk_node


def test_a_tree_with_no_branches_has_all_its_pages(programme_fixture):
    study = create_finished_study(programme_fixture, simulate_students()[["sex", "outcome"]], learner="c45")
    assert "no branches" in get_study_page(programme_fixture, "tree", study).text
    assert "1 rule" in get_study_page(programme_fixture, "rules", study).text
    assert "asks nothing" in get_study_page(programme_fixture, "classify", study).text
    assert "no better than chance" in get_study_page(programme_fixture, "classify", study).text


def test_the_form_has_only_the_trees_features_and_reports_weighted_predictions(programme_fixture):
    study = create_finished_study(
        programme_fixture, simulate_students()[["grade", "failed", "outcome"]].assign(same=1.0)
    )
    complete_response = post_classification_form(programme_fixture, study, grade="3,5", failed="4")
    incomplete_response = post_classification_form(programme_fixture, study, failed="1")
    assert {field.label for field in complete_response.context["form"]} == {"grade", "failed"}
    assert (complete_response.context["prediction"].predicted_class, complete_response.context["prediction"].notes) == (
        "leaves",
        [],
    )
    assert "“grade” is blank, so the answer is a weighted one" in incomplete_response.text
    assert "Write a number" in post_classification_form(programme_fixture, study, grade="high").text


def test_the_path_of_a_student_with_a_fraction_in_a_column_of_counts_is_true(programme_fixture):
    frame = simulate_students().assign(
        outcome=lambda rows: np.where((rows["failed"] > 0) ^ (rows["noise"] < 0.1), "left", "on")
    )
    study = create_finished_study(programme_fixture, frame[["failed", "outcome"]], options={"max_leaves": 2})
    clauses = [
        post_classification_form(programme_fixture, study, failed=value).context["prediction"].clauses[0]
        for value in ("0", "2", "0.9", "-1")
    ]
    assert clauses == [f"“failed” is {values}" for values in ("0", "1 or more", "over 0", "0 or less")]


def test_the_form_goes_through_the_studys_steps(programme_fixture):
    steps = [Fill("grade", value=2.0), Bin("grade", "given", cuts=[6])]
    study = create_finished_study(programme_fixture, simulate_students()[["grade", "outcome"]], steps=steps)
    assert post_classification_form(programme_fixture, study, grade="5.9").context["prediction"].clauses == [
        "“grade” is < 6"
    ]
    assert post_classification_form(programme_fixture, study, grade="6").context["prediction"].clauses == [
        "“grade” is ≥ 6"
    ]
    assert "filled it in" in post_classification_form(programme_fixture, study).context["prediction"].notes[0]


def test_a_viewer_cannot_look_up_a_student_through_the_form(programme_fixture):
    frame = simulate_students()
    lookup = Lookup(
        "student", "x", list(frame["student"]), [LookupColumn("mark", ColumnKind.NUMBER, list(frame["grade"]))]
    )
    study = create_finished_study(programme_fixture, frame[["student", "outcome"]], steps=[lookup])
    assert [field.label for field in get_study_page(programme_fixture, "classify", study).context["form"]] == [
        "student"
    ]
    response = programme_fixture.create_client("viewer").post(
        reverse("studies:classify", args=[study.pk]), {"q0": "S00001"}
    )
    assert response.context["prediction"].notes[0].startswith("“mark” is blank")


def test_user_text_is_escaped_on_every_page(programme_fixture):
    text = '<i>"\\N&lt;%(x)s{{ y }}'
    frame = simulate_students().assign(band=lambda rows: np.where(rows["grade"] < 6, text, "high"))[["band", "outcome"]]
    study = create_finished_study(programme_fixture, frame.rename(columns={"band": f"a{text}"}))
    for name in ("tree", "rules", "classify"):
        page_html = get_study_page(programme_fixture, name, study, node=1).text
        assert "<i>" not in page_html and f"a{text}" in html.unescape(page_html)
    assert (
        post_classification_form(programme_fixture, study, **{f"a{text}": text}).context["prediction"].predicted_class
        == "leaves"
    )
