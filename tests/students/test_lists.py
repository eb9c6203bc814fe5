import io

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from engine.core.labels import ColumnLabel, ValueLabel
from engine.messages import build_message
from engine.tables.io.writing import to_tsv
from engine.tables.steps import Age, Bin, Fill, GroupRare
from retention.documents.models import Download
from retention.reports.services import start_programme_report
from retention.storage.models import StoredFile
from retention.students import tasks, views
from retention.students.models import StudentFile
from retention.studies.selectors import load_study_context
from retention.studies.services import start_study
from tests.studies.explorer.factories import simulate_district_students
from tests.studies.factories import build_fast_settings, create_finished_study, simulate_students


@pytest.fixture
def study(programme_fixture):
    current_students = simulate_students(70, seed=1).drop(columns="outcome")
    return create_finished_study(
        programme_fixture,
        simulate_students()[["student", "grade", "failed", "outcome"]],
        current_students=current_students,
    )


def get_students_page(programme_fixture, view_name, *arguments, language="en", **query):
    return programme_fixture.create_client(language=language).get(
        reverse(f"students:{view_name}", args=arguments), query
    )


def post_student_file(programme_fixture, study, content, name="new.csv"):
    form_data = {"file": SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())}
    response = programme_fixture.create_client().post(reverse("students:upload", args=[study.pk]), form_data)
    programme_fixture.run_jobs()
    return programme_fixture.create_client().get(response.url)


def read_spreadsheet(response):
    return pd.read_excel(io.BytesIO(response.getvalue()), engine="openpyxl")


@pytest.mark.parametrize(
    ("learner", "steps"),
    [
        ("c45", []),
        ("id3", [GroupRare("district", "Other"), Fill("grade", typical=True)]),
        ("readable", [Age("born", "age", at_date="2020-01-01"), Bin("grade")]),
    ],
)
def test_the_form_and_the_list_agree_on_any_student(programme_fixture, learner, steps):
    current_students = simulate_district_students(row_count=8, seed=9, district_count=20, missing_fraction=0.25).drop(
        columns="outcome"
    )
    current_students["grade"] /= 1.001
    study = create_finished_study(
        programme_fixture, simulate_district_students(), current_students=current_students, learner=learner, steps=steps
    )
    client = programme_fixture.create_client(language="es")
    for student in client.get(reverse("students:list", args=[study.pk])).context["page"]:
        record_context = client.get(reverse("students:record", args=[study.pk, "current", student.row_index])).context
        form_context = client.post(reverse("studies:classify", args=[study.pk]), record_context["form"].data).context
        for prediction in (record_context["prediction"], form_context["prediction"]):
            assert (prediction.probabilities, prediction.predicted_label) == (
                student.probabilities,
                student.predicted_label,
            )
            assert "; ".join(prediction.clauses) == student.reason.split("sin dato:")[0].removesuffix("; ")


def test_current_students_are_ranked_searched_and_downloaded(programme_fixture, study):
    first_page = get_students_page(programme_fixture, "list", study.pk).context["page"]
    risks = [student.probabilities[0] for student in first_page]
    assert (len(first_page), first_page.paginator.count, risks) == (50, 70, sorted(risks, reverse=True))
    [matching_student] = get_students_page(
        programme_fixture, "list", study.pk, q=first_page[3].identifiers[0].lower()
    ).context["page"]
    assert matching_student.rank == 4
    spreadsheet = read_spreadsheet(get_students_page(programme_fixture, "list", study.pk, download=""))
    assert list(spreadsheet["student"][:50]) == [student.identifiers[0] for student in first_page]
    assert (len(spreadsheet), spreadsheet["Reason"][0]) == (70, first_page[0].reason)
    assert set(programme_fixture.programme.access_entries.values_list("action", flat=True)) == {"viewed", "downloaded"}


def test_a_long_list_is_written_by_a_job_and_is_the_same(programme_fixture, study, monkeypatch):
    for arguments in (["list", study.pk], ["group", study.pk, 1]):
        direct_download = read_spreadsheet(
            get_students_page(programme_fixture, *arguments, language="es", download="", q="1")
        )
        with monkeypatch.context() as patch:
            patch.setattr(views, "MAX_SYNCHRONOUS_DOWNLOAD_ROWS", 1)
            queued_response = get_students_page(programme_fixture, *arguments, language="es", download="", q="1")
        programme_fixture.run_jobs()
        assert read_spreadsheet(programme_fixture.create_client().get(queued_response.url, {"download": ""})).equals(
            direct_download
        )


def test_a_groups_students_are_those_that_the_tree_counts(programme_fixture, study):
    tree = load_study_context(study).result.model.tree
    spreadsheet = read_spreadsheet(get_students_page(programme_fixture, "group", study.pk, 1, download=""))
    assert [(spreadsheet["outcome"] == name).sum() for name in tree.classes] == tree.counts[1].tolist()
    child_counts = [
        get_students_page(programme_fixture, "list", study.pk, node=node).context["page"].paginator.count
        for node in (1, 2)
    ]
    assert sum(child_counts) == 70
    assert (
        f"Current students in this group: {child_counts[0]}"
        in get_students_page(programme_fixture, "group", study.pk, 1, panel="").text
    )
    assert get_students_page(programme_fixture, "group", study.pk, 9999).status_code == 404


def test_an_irregular_file_is_classified_and_its_differences_are_listed(programme_fixture, study):
    text = "Lista de alumnos\n\nNombre;GRADE;Sede\nÑandú Pérez;3,5;A\n=Otra;9,5;A\nTercera;pendiente;B\n"
    response = post_student_file(programme_fixture, study, text.encode("cp1252"))
    assert [student.identifiers for student in response.context["page"]] == [["Ñandú Pérez"], ["Tercera"], ["=Otra"]]
    expected = {
        "missing_columns": ["failed"],
        "extra_columns": ["Sede"],
        "unseen_categories": [],
        "invalid_values": [("grade", ["pendiente"])],
    }
    assert response.context["mismatch"] == expected
    student_file = StudentFile.objects.get()
    assert list(
        read_spreadsheet(get_students_page(programme_fixture, "file", student_file.pk, download="", q="otra"))["Nombre"]
    ) == ["=Otra"]
    matches = (
        programme_fixture.create_client()
        .post(reverse("students:find", args=[study.pk]), {"q": "perez nandu"})
        .context["matches"]
    )
    record_page = get_students_page(programme_fixture, "record", study.pk, matches[0].roster_key, matches[0].row_index)
    assert "3.5" in record_page.context["form"].data.values()


def test_a_file_may_use_the_codes_of_the_datasets_code_book(programme_fixture):
    frame = simulate_students().assign(band=lambda rows: np.where(rows["grade"] < 6, 1, 2))[["band", "outcome"]]
    form_data = {"first": to_tsv(frame), "codebook": b"column,code,label\nband,1,Low\nband,2,High\n"}
    form_data = {field: SimpleUploadedFile(f"{field}.csv", content) for field, content in form_data.items()}
    programme_fixture.create_client().post(reverse("datasets:upload", args=[programme_fixture.programme.pk]), form_data)
    programme_fixture.run_jobs()
    study = start_study(programme_fixture.programme.datasets.get(), programme_fixture.analyst, build_fast_settings())
    programme_fixture.run_jobs()
    students = post_student_file(programme_fixture, study, "Name,band\nAna,2\nLuis,1\nEva,LOW\n").context["page"]
    assert [student.reason for student in students] == ["“band” is Low", "“band” is Low", "“band” is High"]


def test_an_ambiguous_number_is_asked_about_and_the_file_is_kept(programme_fixture, study):
    response = post_student_file(programme_fixture, study, "grade\tfailed\n7.125\t1\n3.250\t2\n")
    assert "7.125" in response.text or "3.250" in response.text
    assert "page" not in response.context
    programme_fixture.create_client().post(response.request["PATH_INFO"], {"decimal": "."})
    programme_fixture.run_jobs()
    page = get_students_page(programme_fixture, "file", StudentFile.objects.get().pk).context["page"]
    assert [student.identifiers for student in page] == [["Line 3"], ["Line 2"]]


def test_a_wrong_or_overlong_file_names_the_cause(programme_fixture, study, monkeypatch):
    assert (
        "None of the columns that this tree needs"
        in post_student_file(programme_fixture, study, "a,b\n1,2\n3,4\n").text
    )
    monkeypatch.setattr(tasks, "MAX_FILE_STUDENT_COUNT", 1)
    assert "Split it" in post_student_file(programme_fixture, study, "grade,failed\n1,2\n3,4\n").text


def test_a_downloaded_list_can_be_uploaded_again_in_either_language(programme_fixture):
    frame = simulate_students().assign(band=lambda rows: np.where(rows["grade"] < 6, "low", "high"))
    values = [ValueLabel("low", build_message("jobs.resumed"))]
    labels = [ColumnLabel("band", build_message("programmes.last_owner"), values)]
    study = create_finished_study(
        programme_fixture, frame[["student", "band", "outcome"]], current_students=frame[:20], labels=labels
    )
    original_students = get_students_page(programme_fixture, "list", study.pk).context["page"]
    for language in ("es", "en"):
        upload_response = post_student_file(
            programme_fixture,
            study,
            get_students_page(programme_fixture, "list", study.pk, language=language, download="").content,
            "a.xlsx",
        )
        assert [(student.identifiers[0], student.probabilities) for student in upload_response.context["page"]] == [
            (student.identifiers[0], student.probabilities) for student in original_students
        ]


def test_deleting_a_file_removes_all_that_was_stored_for_it(programme_fixture, study):
    initial_file_count = StoredFile.objects.count()
    post_student_file(programme_fixture, study, "grade,failed\n1,2\n3,4\n")
    programme_fixture.create_client().post(reverse("students:delete", args=[StudentFile.objects.get().pk]))
    assert (StoredFile.objects.count(), StudentFile.objects.count()) == (initial_file_count, 0)


def test_deleting_a_file_keeps_the_programme_report(programme_fixture, study):
    post_student_file(programme_fixture, study, "grade,failed\n1,2\n3,4\n")
    report = start_programme_report(programme_fixture.programme, programme_fixture.viewer, [str(study.pk)], "en")
    programme_fixture.create_client().post(reverse("students:delete", args=[StudentFile.objects.get().pk]))
    assert not StudentFile.objects.exists()
    assert list(Download.objects.all()) == [report]


def test_a_study_without_current_students_offers_the_upload(programme_fixture):
    response = get_students_page(programme_fixture, "list", create_finished_study(programme_fixture).pk)
    assert "has no current students" in response.text
    assert "grade" in response.context["required_columns"]
