"""Benchmarks of the tree, form and list pages. Requests use distinct nodes to avoid the image cache."""

import shutil
from itertools import count

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from engine import read_table
from engine.tables.io.writing import to_tsv
from retention.studies.classification import classify_students
from retention.studies.presenters.explorer import MAX_VISIBLE_NODES
from retention.studies.selectors import load_study_context
from tests.shared_data import SHARED_DIRECTORY, needs_shared
from tests.studies.factories import create_finished_study

pytestmark = [pytest.mark.benchmark, needs_shared]

MAX_CLICK_SECONDS, MAX_PAGE_SECONDS = 0.1, 0.2


@pytest.mark.parametrize(("name", "learner"), [("dropout", "readable"), ("dropout", "c45"), ("graduation", "c45")])
def test_exploring_and_classifying(programme_fixture, figures, monkeypatch, name, learner):
    table = read_table(SHARED_DIRECTORY / "data" / "tables" / f"{name}.tsv")
    outcome = table.columns[-1]
    current = table.sample(frac=0.25, random_state=0).drop(columns=outcome).reset_index(drop=True)
    study = create_finished_study(programme_fixture, table, current_students=current, outcome=outcome, learner=learner)
    study_context, client = load_study_context(study), programme_fixture.create_client(language="es")
    tree = study_context.result.model.tree
    input_name = f"{name}, {tree.n_leaves} leaves"
    nodes = iter(np.tile(np.random.default_rng(0).permutation(np.flatnonzero(tree.sizes > 0)), 3).tolist())

    def get_page(url, *arguments, **query):
        response = client.get(reverse(url, args=[study.pk, *arguments]), query)
        assert response.status_code == 200
        return response

    def click_node(expanded_nodes="0"):
        return get_page("studies:scene", node=next(nodes), open=expanded_nodes, action="expand").json()

    figures.measure_call(
        "Tree page", "page", input_name, lambda: get_page("studies:tree", node=next(nodes)), maximum=MAX_PAGE_SECONDS
    )
    figures.measure_call("Node click", "page", input_name, click_node, repeats=9, maximum=MAX_CLICK_SECONDS)
    if tree.n_nodes > MAX_VISIBLE_NODES:
        max_expanded_nodes = click_node(".".join(map(str, np.flatnonzero(tree.n_children)[:MAX_VISIBLE_NODES])))["open"]
        figures.measure_call(
            "Node click, at the limit of open nodes",
            "page",
            input_name,
            lambda: click_node(max_expanded_nodes),
            maximum=MAX_CLICK_SECONDS,
        )
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "which", lambda name: None)
        figures.measure_call(
            "Node click, bundled Graphviz", "page", input_name, click_node, repeats=9, maximum=MAX_CLICK_SECONDS
        )
    figures.measure_call("Rules page", "page", input_name, lambda: get_page("studies:rules"), maximum=MAX_PAGE_SECONDS)
    if get_page("studies:tree").context["explorer_state"].can_download_full_tree:
        figures.measure_call(
            "Whole tree as SVG", "page", input_name, lambda: get_page("studies:picture", "svg", whole=""), repeats=1
        )
    figures.measure_call("Tree as PNG", "page", input_name, lambda: get_page("studies:picture", "png"), repeats=3)

    row_indices = count()
    figures.measure_call(
        "Form from a record",
        "page",
        input_name,
        lambda: get_page("students:record", "past", next(row_indices)),
        maximum=MAX_PAGE_SECONDS,
    )
    form_values = [get_page("students:record", "current", row).context["form"].data for row in range(9)]
    form_url = reverse("studies:classify", args=[study.pk])

    def classify_student():
        assert client.post(form_url, form_values.pop(), headers={"HX-Request": "true"}).context["prediction"]

    figures.measure_call(
        "Classify one student", "page", input_name, classify_student, repeats=9, maximum=MAX_CLICK_SECONDS
    )
    figures.measure_call(
        "A group's students",
        "page",
        input_name,
        lambda: get_page("students:group", next(nodes)),
        maximum=MAX_PAGE_SECONDS,
    )

    input_name += f", {len(current)} students"
    figures.measure_call(
        "Current students",
        "page",
        input_name,
        lambda: get_page("students:list", page=next(row_indices)),
        maximum=MAX_PAGE_SECONDS,
    )
    figures.measure_call(
        "Search the list",
        "page",
        input_name,
        lambda: get_page("students:list", q=next(row_indices)),
        maximum=MAX_PAGE_SECONDS,
    )

    def download_list():
        response = client.get(reverse("students:list", args=[study.pk]), {"download": ""})
        programme_fixture.run_jobs()
        file = client.get(response.url, {"download": ""}) if response.status_code == 302 else response
        assert file.getvalue().startswith(b"PK")

    figures.measure_call("List as xlsx", "page", input_name, download_list, repeats=1)
    figures.measure_call("Classify a table", "Python", input_name, lambda: classify_students(study_context, current))
    content = to_tsv(current)

    def upload_students():
        form_data = {"file": SimpleUploadedFile("students.tsv", content)}
        response = client.post(reverse("students:upload", args=[study.pk]), form_data)
        programme_fixture.run_jobs()
        assert client.get(response.url).context["page"].paginator.count == len(current)

    figures.measure_call("Upload, classify and list a file", "page", input_name, upload_students, repeats=1)
