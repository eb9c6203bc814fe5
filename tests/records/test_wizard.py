import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import translation

from engine.records.mapping import CourseResult, FileKind
from engine.simulation.exports import simulate_exports
from engine.tables.io.writing import to_tsv
from retention.datasets.selectors import load_prepared_table, load_source_table
from retention.records.export_templates import render_export_template
from retention.records.messages import FILE_KIND_DESCRIPTIONS
from retention.records.models import Exports, exports_ready
from retention.storage.files import load_frame
from tests.records.factories import COHORT_FILES

COHORT_CONTENTS = {path.name: path.read_bytes() for path in COHORT_FILES.values()}
SIMULATED_TABLES = simulate_exports(260)


def select_cohort_files(*kinds):
    """Return the contents, by file name, of the example cohort's academic file and its files of `kinds`."""
    return {f"{kind}.tsv": COHORT_CONTENTS[f"{kind}.tsv"] for kind in ("academic", *kinds)}


def build_simulated_uploads(*kinds, **frames):
    """Return TSV contents by file name: the simulated tables of `kinds`, plus `frames`."""
    return {
        f"{name}.tsv": to_tsv(frame)
        for name, frame in ({kind: SIMULATED_TABLES[kind] for kind in kinds} | frames).items()
    }


def prepare_dataset(export_wizard, **question):
    """Submit `question` with the "Only prepare its table" button and return the latest dataset."""
    export_wizard.open_page("questions", **question)
    export_wizard.submit_form(table="", **question)
    return export_wizard.programme_fixture.programme.datasets.latest("created_at")


def test_confirming_the_proposals_leads_to_the_expected_outcomes(export_wizard):
    export_wizard.upload_files({f"file {index}.tsv": content for index, content in enumerate(COHORT_CONTENTS.values())})
    assert export_wizard.current_view_name == "records:columns"
    assert [file.kind for file in export_wizard.exports.files.all()] == list(COHORT_FILES)
    export_wizard.submit_form()
    assert export_wizard.current_view_name == "records:meanings"
    assert "Admitted students with no academic record are left out: 1, such as 010." in export_wizard.submit_form().text
    assert export_wizard.exports.revision == 1

    dataset = prepare_dataset(export_wizard, topic="graduation", checkpoint=0)
    assert load_source_table(dataset)["outcome"].value_counts().to_dict() == {
        "on-time": 3,
        "late": 3,
        "not-finished": 3,
    }
    assert load_frame(dataset.current_table)["student"].tolist() == ["012"]
    assert [exclusion.count for exclusion in dataset.origin.excluded_rows] == [1, 2]


def test_an_unrecognized_column_redirects_to_the_columns_page(export_wizard):
    academic = COHORT_CONTENTS["academic.tsv"].replace(b"ciclo", b"x").replace(b"\t20", b"\t77")
    assert "no column was recognised as" in export_wizard.upload_files({"a.tsv": academic}).text
    assert "does not hold terms" in export_wizard.submit_form(**{"academic-term-0": "1"}).text
    assert export_wizard.open_page("questions") and export_wizard.current_view_name == "records:columns"


def test_an_unreadable_file_is_named_and_can_be_ignored(export_wizard):
    response = export_wizard.upload_files(select_cohort_files() | {"broken.tsv": b"a\tb\n1\t2\n1\t2\t3\t4\n1\t2\n"})
    assert "broken.tsv: " in response.text
    export_wizard.submit_form()
    assert not export_wizard.exports.error


def test_changing_a_meaning_changes_the_outcome(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files("admission", "plan"))
    export_wizard.open_page("meanings")
    export_wizard.submit_form(**{"result-2": "passed"})
    assert export_wizard.exports.mapping.statuses[2].result == CourseResult.PASSED
    table = load_source_table(prepare_dataset(export_wizard, topic="year-1", checkpoint=0))
    assert table.set_index("student")["outcome"]["005"] == "on-time"


def test_band_changes_persist_and_an_unanswerable_question_shows_its_error(export_wizard):
    export_wizard.upload_and_confirm(COHORT_CONTENTS)
    response = export_wizard.open_page("questions", topic="graduation", checkpoint=0, on_time=5, horizon=7)
    assert response.context["selected_preview"].class_counts == [2, 2, 5]
    assert "The plan has no year 3" in export_wizard.open_page("questions", topic="year-3").text
    assert export_wizard.open_page("questions", topic="graduation").context["selected_preview"].class_counts == [
        2,
        2,
        5,
    ]
    response = export_wizard.open_page("questions", topic="continues", checkpoint=2, horizon=1)
    assert "must be 0 or more and come before" in response.text


def test_a_proposed_plan_can_be_edited_and_proposed_again(export_wizard):
    export_wizard.upload_and_confirm(build_simulated_uploads("academic", "equivalences"))
    form = export_wizard.open_page("plan").context["form"]
    first_course = next(iter(form.course_titles))
    export_wizard.submit_form()
    assert (export_wizard.current_view_name, export_wizard.exports.mapping.plan) == ("records:questions", None)
    export_wizard.open_page("plan")
    export_wizard.submit_form(**{"semester-0": 5})
    assert {entry.course: entry.year for entry in export_wizard.exports.mapping.plan}[first_course] == 3
    export_wizard.open_page("plan")
    export_wizard.submit_form(propose="")
    assert export_wizard.exports.mapping.plan is None


def test_an_incremental_file_creates_a_new_version_without_reconfirmation(export_wizard):
    academic, ready_versions = SIMULATED_TABLES[FileKind.ACADEMIC], []
    is_new_term = academic["ciclo"] == "2024-2"
    exports_ready.connect(receiver := lambda exports, **_: ready_versions.append(exports.version))
    export_wizard.upload_and_confirm(build_simulated_uploads("admission", "degrees", academic=academic[~is_new_term]))
    first_dataset = prepare_dataset(export_wizard, topic="continues", checkpoint=0, horizon=3)

    response = export_wizard.upload_files(build_simulated_uploads(latest=academic[is_new_term]))
    assert "Run the five studies as before" in response.text
    exports_ready.disconnect(receiver)
    data_check = export_wizard.exports.data_check
    assert (data_check.last_term, data_check.row_count, ready_versions) == ("2024-2", len(academic), [1, 2])
    export_wizard.post_form(reverse("records:run", args=[export_wizard.exports.pk]), {})
    second_dataset = first_dataset.next_versions.get()
    assert second_dataset.version == 2
    assert second_dataset.row_count > first_dataset.row_count
    assert second_dataset.origin.notes[0].params == {"horizon": 3}
    assert export_wizard.programme_fixture.programme.studies.count() == 5


def test_a_full_export_replaces_the_old_file_and_a_new_status_needs_confirmation(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files("admission"))
    export_wizard.upload_files({"new.tsv": COHORT_CONTENTS["academic.tsv"] + b"012\t2020-2\tMA2\t4\t\tRetirado\n"})
    assert export_wizard.current_view_name == "records:meanings"
    assert [file.file.name for file in export_wizard.exports.files.filter(kind="academic")] == ["new.tsv"]


def test_a_later_file_corrects_the_rows_that_it_repeats(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files("admission"))
    header = COHORT_CONTENTS["academic.tsv"].splitlines()[0]
    response = export_wizard.upload_files({"fix.tsv": header + b"\n001\t2015-1\tMA1\t4\t2,0\tReprobado\n"})
    assert "taken from that file" in response.text
    assert load_source_table(prepare_dataset(export_wizard, topic="continues", checkpoint=1))["average"][0] == 2


def test_an_invalid_pass_mark_can_be_corrected_on_the_meanings_page(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files())
    export_wizard.open_page("meanings")
    assert "No grade reaches" in export_wizard.submit_form(pass_mark="70").text
    assert export_wizard.submit_form(pass_mark="7,0").resolver_match.view_name == "records:check"


def test_a_gap_can_be_marked_as_suspended(export_wizard):
    academic = SIMULATED_TABLES[FileKind.ACADEMIC]
    response = export_wizard.upload_and_confirm(
        build_simulated_uploads("degrees", academic=academic[academic["ciclo"] != "2018-1"])
    )
    assert "2018-1 is a hole" in response.text
    initial_count = export_wizard.open_page("questions").context["selected_preview"].student_count
    export_wizard.open_page("check")
    assert "is a hole" not in export_wizard.submit_form(**{"hole-2018-1": "suspended"}).text
    assert export_wizard.open_page("questions").context["selected_preview"].student_count > initial_count


def test_a_lookup_added_later_becomes_a_step(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files("admission"))
    lookup = SimpleUploadedFile("tipos.csv", "tipo;cuota\nPrivado;9,5\nPUBLICO;0\nTécnico;1,5\n".encode())
    export_wizard.post_form(reverse("records:add", args=[export_wizard.exports.pk]), {"tables": [lookup]})
    table = load_prepared_table(prepare_dataset(export_wizard, topic="continues", checkpoint=0))
    assert table["cuota"].head(2).tolist() == [9.5, 0]


@pytest.mark.parametrize("language", ["es", "en"])
def test_the_unmodified_export_templates_are_recognized(export_wizard, language):
    with translation.override(language):
        export_wizard.upload_files(
            {f"{index}.xlsx": render_export_template(kind) for index, kind in enumerate(FILE_KIND_DESCRIPTIONS)}
        )
    exports = export_wizard.exports
    assert (exports.error, [file.kind for file in exports.files.all()]) == (None, list(FILE_KIND_DESCRIPTIONS))
    for kind in set(FileKind) - {FileKind.ADMISSION}:
        assert len(exports.mapping.get_assigned_headers(kind)) == len(exports.files.get(kind=kind).samples)


def test_deleting_the_exports_removes_their_files_and_datasets(export_wizard):
    export_wizard.upload_and_confirm(select_cohort_files("admission"))
    prepare_dataset(export_wizard, topic="continues", checkpoint=0)
    assert "academic.tsv" in export_wizard.open_page("delete").text
    export_wizard.submit_form(understood="on")
    programme = export_wizard.programme_fixture.programme
    assert not (Exports.objects.exists() or programme.datasets.exists() or programme.files.exists())
    assert set(programme.access_entries.values_list("action", flat=True)) == {"uploaded", "viewed", "deleted"}
