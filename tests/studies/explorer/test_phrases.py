from dataclasses import replace

import pytest
from django.utils import translation

from engine.trees.conditions import Condition, conditions
from retention.studies.presenters.tree_text import TreeFormatter, build_leaf_rules, format_student_count
from tests.studies.explorer.factories import fit_district_tree


def build_district_condition(*numbers):
    return Condition("district", "category", categories=[f"District {number:03}" for number in numbers])


@pytest.mark.parametrize(
    ("condition", "english", "spanish"),
    [
        (Condition("grade", "number", up_to=6.5), "is 6.5 or less", "es 6,5 o menos"),
        (Condition("grade", "number", 3, 6), "is over 3 and up to 6", "es más de 3 y hasta 6"),
        (Condition("grade", "number", above=3, blank=True), "is over 3 (or blank)", "es más de 3 (o no tiene dato)"),
        (Condition("grade", "number"), "is not blank", "tiene dato"),
        (Condition("grade", "number", blank=True, known=False), "is blank", "no tiene dato"),
        (Condition("born", "date", above=10957.5), "is after 2000-01-01", "es posterior a 2000-01-01"),
        (build_district_condition(1, 2), "is District 001 or District 002", "es District 001 o District 002"),
        (build_district_condition(*range(2, 13)), "is other than District 001", "es distinto de District 001"),
        (build_district_condition(*range(1, 7)), "District 003 or one of 3 more", "District 003 o alguno de otros 3"),
    ],
)
def test_a_condition_reads_as_a_clause_in_both_languages(condition, english, spanish):
    formatter = TreeFormatter(fit_district_tree("c45"), "outcome")
    assert formatter.format_clause(condition).endswith(english)
    with translation.override("es"):
        assert formatter.format_clause(condition).endswith(spanish)


@pytest.mark.parametrize(
    ("number_domain", "above", "up_to", "expected_text"),
    [
        ("any", None, 0, "0 or less"),
        ("amounts", None, 0, "0"),
        ("amounts", 2, None, "over 2"),
        ("counts", None, 0.5, "0"),
        ("counts", None, 2, "2 or less"),
        ("counts", 2, 3, "3"),
        ("counts", 2, 5, "from 3 to 5"),
        ("counts", 2, None, "3 or more"),
    ],
)
def test_a_condition_names_only_values_that_its_column_can_have(number_domain, above, up_to, expected_text):
    formatter = TreeFormatter(fit_district_tree("c45"), "outcome", number_domains={"grade": number_domain})
    assert formatter.format_condition_values(Condition("grade", "number", above, up_to)) == expected_text


def test_uninformative_class_labels_are_prefixed_with_the_outcome():
    assert TreeFormatter(replace(fit_district_tree("c45"), classes=["1", "0"]), "Desertó").class_names == [
        "Desertó: 1",
        "Desertó: 0",
    ]
    assert TreeFormatter(fit_district_tree("c45"), "Desertó").class_names == ["leaves", "stays"]


def test_a_path_names_each_attribute_once():
    formatter = TreeFormatter(fit_district_tree("c45"), "outcome")
    deepest_node = formatter.tree.n_nodes - 1
    assert formatter.tree.depths[deepest_node] > len(conditions(formatter.tree, deepest_node))
    assert max(formatter.describe_group(deepest_node).count(f"“{name}”") for name in ("district", "grade", "born")) == 1
    assert formatter.describe_group(0) == "All students"


def test_the_rules_cover_every_student_once_and_come_riskiest_first():
    tree_rules = build_leaf_rules(TreeFormatter(fit_district_tree("c45"), "outcome"))
    assert sum(rule.student_count for rule in tree_rules) == pytest.approx(300)
    risks = [round(rule.risk, 9) for rule in tree_rules]
    assert risks == sorted(risks, reverse=True)


def test_fractional_counts_are_shown_only_for_small_groups():
    assert [format_student_count(count) for count in (1, 1.25, 212.4)] == ["1 student", "1.2 students", "212 students"]
