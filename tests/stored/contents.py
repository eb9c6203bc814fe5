"""Fills an installation with simulated rows of every model, and with unfinished jobs of every task.

Values differ from their defaults wherever possible, so that a dropped key changes the decoded document.
"""

import io
import uuid
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from django.core.files.base import ContentFile
from django.utils import timezone, translation

from engine.comparison.result import ComparisonOptions
from engine.core.column_kinds import ColumnKind
from engine.evaluation.validation import Validation
from engine.messages import build_message
from engine.records.mapping import Mapping, PlanCourse, YearPart
from engine.records.questions import Question, Topic
from engine.simulation.exports import simulate_exports
from engine.studies.settings import SearchSettings, Settings
from engine.tables import steps
from engine.tables.io.base import ReadOptions
from engine.tables.io.writing import to_tsv, to_xlsx
from engine.tables.joining import JoinOptions
from retention.advising.models import Adviser
from retention.advising.services import start_adviser_training
from retention.comparisons.services import start_comparison
from retention.datasets import services
from retention.datasets.models import UploadSlot
from retention.jobs import dispatch, tasks
from retention.jobs.models import Job, JobState, PartStage
from retention.jobs.services import cancel_job, fail_job
from retention.programmes.access import create_access_entry
from retention.programmes.models import AccessAction, MemberRole
from retention.programmes.services import create_invitation, create_programme, hash_token
from retention.records.models import ConfirmedStep
from retention.records.services import (
    confirm_export_mapping,
    restart_export_check,
    start_dataset_derivation,
    start_example_programme,
    upload_export_version,
)
from retention.students.services import create_student_file, reload_student_file, start_spreadsheet_download
from retention.studies.services import start_study, start_study_without_sensitive_columns
from tests.conftest import ProgrammeFixture
from tests.engine.advising import factories
from tests.stored.checks import call_api
from tests.studies.factories import create_finished_study, simulate_students

CSV_OPTIONS = ReadOptions(
    header_line=2,
    separator=";",
    decimal=",",
    day_first=True,
    kinds={"campus": ColumnKind.CATEGORY, "failed": ColumnKind.NUMBER},
    unmerged=["sex"],
)
PREPARATION_STEPS = [
    steps.Lookup(
        "school",
        "schools.tsv",
        ["private", "public"],
        [
            steps.LookupColumn("fee", ColumnKind.NUMBER, [9.5, None]),
            steps.LookupColumn("zone", ColumnKind.CATEGORY, ["A", "B"]),
        ],
    ),
    steps.Age("born", "age at entry", at_column="cohort"),
    steps.Age("born", "age in 2020", at_date="2020-03-01"),
    steps.Bin("noise", "width", count=3, decimal=","),
    steps.Bin("age in 2020", "given", cuts=[22, 24.5]),
    steps.Regroup("school", [steps.CategoryRenaming("technical", "public")]),
    steps.GroupRare("campus", "Other", min_row_count=30),
    steps.Fill("grade", typical=True),
    steps.Fill("fee", value=0.5),
    steps.Filter("failed", "between", low=0, high=4),
    steps.Filter("sex", "not_among", values=["MALE"]),
    steps.Drop(["born"]),
]


def create_contents():
    """Create every row. Return API calls with the responses that later releases must reproduce."""
    settings.ALLOWED_HOSTS.append("testserver")
    translation.activate("en")
    programme_fixture = ProgrammeFixture.create()
    programme_fixture.owner.is_administrator = True
    programme_fixture.owner.set_unusable_password()
    programme_fixture.owner.save()
    create_invitation(programme_fixture.programme, "new@example.org", MemberRole.ANALYST)
    programme_fixture.programme.invitations.update(expires_at=datetime(2100, 1, 1, tzinfo=UTC))
    for action in AccessAction:
        create_access_entry(programme_fixture.programme, "analyst <analyst@example.org>", action, "Students")

    dataset = create_datasets(programme_fixture)
    studies = create_studies(programme_fixture, dataset)
    create_student_files(programme_fixture, studies[0])
    exports = create_export_versions(programme_fixture)
    with factories.limit_tree_count():
        adviser = train_adviser(programme_fixture, programme_fixture.programme, "forest")
        start_comparison(
            adviser, programme_fixture.analyst, ComparisonOptions(["stump", "naive-bayes", "bag-p"], miss_cost=2)
        )
        start_comparison(
            studies[0],
            programme_fixture.analyst,
            ComparisonOptions(["tan", "rules", "bag-e"], miss_cost=3, balanced=True),
        )
        services.start_dataset_download(dataset, programme_fixture.analyst, "tsv")
        programme_fixture.run_jobs()
    request_pdfs(programme_fixture, studies[0], exports.programme, "es")
    programme_fixture.run_jobs()
    assert not Job.objects.exclude(state=JobState.DONE).exists(), list(Job.objects.values_list("error", flat=True))

    calls = record_api_calls(programme_fixture, [programme_fixture.programme, exports.programme])
    create_unfinished_jobs(programme_fixture, dataset, studies, exports)
    return calls


def create_csv(frame, name):
    """Return `frame` as a file that `CSV_OPTIONS` reads."""
    return ContentFile(("Students\n" + frame.to_csv(sep=";", decimal=",", index=False)).encode("cp1252"), name)


def create_dataset_files():
    frame, rng = simulate_students(), np.random.default_rng(1)
    admission = frame[["student", "sex", "school", "cohort", "failed", "noise"]].astype({"sex": str, "school": str})
    admission["campus"] = rng.choice([1, 2, 3, 4], len(frame), p=[0.5, 0.4, 0.05, 0.05])
    admission["born"] = [f"{1 + index % 28:02}/03/{1994 + index % 6}" for index in range(len(frame))]
    admission.loc[3, "sex"], admission.loc[4, "school"], admission.loc[5, "born"] = "MALE", "PÚBLIC", "pending"
    admission.loc[6, "failed"], admission.loc[7, "born"] = 13666666666, "?"
    grades = frame[["student", "grade", "outcome"]].rename(columns={"student": "student id"})
    grades["current status"] = grades["outcome"].map({"leaves": "inactive", "continues": "active"})
    grades.loc[8:12, "grade"], grades.loc[0, "student id"] = np.nan, "S99999"
    codebook = b"column\tcode\tlabel\ncampus\t1\tCentral\ncampus\t2\tWest\ncampus\t3\tEast\nshift\t1\tDay\n"
    return {
        UploadSlot.FIRST: create_csv(admission, "admission.csv"),
        UploadSlot.SECOND: ContentFile(to_xlsx(grades, "Grades"), "grades.xlsx"),
        UploadSlot.CODEBOOK: ContentFile(codebook, "codebook.tsv"),
    }


def create_datasets(programme_fixture):
    """Return a dataset with every step and reading option. Also create its next version and unusable datasets."""
    programme, user = programme_fixture.programme, programme_fixture.analyst
    dataset = services.create_dataset(programme, user, create_dataset_files(), "Joined")
    services.update_read_options(dataset.uploads.get(slot=UploadSlot.FIRST), user, CSV_OPTIONS)
    services.update_read_options(dataset.uploads.get(slot=UploadSlot.SECOND), user, ReadOptions(sheet="Grades"))
    services.update_join_options(dataset, user, JoinOptions("student", "student id", keep_unmatched=True))
    for step in PREPARATION_STEPS:
        services.add_preparation_step(dataset, user, step)
    services.create_dataset(programme, user, create_dataset_files(), "Joined", previous_version=dataset)
    for name, contents in {
        "Unreadable": [b"student\tgrade\n"],
        "Ambiguous": [b"student\tincome\nA1\t1.250\nA2\t2.500\n"],
        "Repeated": [b"student\tgrade\nA1\t7\nA1\t8\nA2\t6\nA3\t5\n"],
        "Disjoint": [b"student\tgrade\nA1\t7\nA2\t8\n", b"student\tage\nB3\t17\nB4\t18\n"],
    }.items():
        files = {slot: ContentFile(content, f"{name}.tsv") for slot, content in zip(UploadSlot, contents, strict=False)}
        services.create_dataset(programme, user, files)
    programme_fixture.run_jobs()
    dataset.refresh_from_db()
    return dataset


def create_studies(programme_fixture, dataset):
    """Return finished studies that cover every learner and validation method, and a search."""
    first_study = create_finished_study(
        programme_fixture,
        current_students=simulate_students(40, seed=1).drop(columns="outcome"),
        options={"max_leaves": 8},
        student="student",
        cohort="cohort",
        seed=5,
    )
    first_study.name, first_study.notes, first_study.sensitive_columns = "First year", "For the council.", ["sex"]
    first_study.save()
    variants = [
        {"learner": "id3", "options": {"bins": 3}, "validation": Validation("split", test_share=0.25)},
        {"learner": "c45", "options": {"pruning": "pessimistic"}, "validation": Validation("repeated", repeats=2)},
        {"validation": Validation("cohorts"), "cohort": "cohort", "put_back": ["current status"]},
    ]
    studies = [
        start_study(dataset, programme_fixture.analyst, Settings("outcome", left_out=["zone"], **variant))
        for variant in variants
    ]
    studies += [
        start_search(programme_fixture, dataset, "Finished search"),
        start_study_without_sensitive_columns(first_study, programme_fixture.analyst),
    ]
    programme_fixture.run_jobs()
    for study in studies:
        study.refresh_from_db()
    return [first_study, *studies]


def start_search(programme_fixture, dataset, name):
    search = SearchSettings("forward", "recall", keep=["grade"], recall_class="leaves")
    study_settings = Settings("outcome", "c45", validation=Validation(folds=2), search=search, seed=3)
    return start_study(dataset, programme_fixture.analyst, study_settings, name=name)


def create_student_files(programme_fixture, study):
    frame = simulate_students(20, seed=2).drop(columns=["outcome", "failed"]).assign(school="abroad", extra=1)
    frame["grade"] = ["pending", 70, *frame["grade"][2:]]
    student_file = create_student_file(study, programme_fixture.analyst, create_csv(frame, "new.csv"))
    reload_student_file(student_file, programme_fixture.analyst, replace(CSV_OPTIONS, kinds={}))
    create_student_file(study, programme_fixture.analyst, ContentFile(b"student\tgrade\n", "empty.tsv"))
    start_spreadsheet_download(study, programme_fixture.analyst, "New students", str(student_file.pk), "S0", 0)
    programme_fixture.run_jobs()


def upload_and_confirm(programme_fixture, programme, contents, previous=None, **mapping_changes):
    """Upload `contents`, a dict of file name to bytes, and confirm the proposed mapping with `mapping_changes`."""
    files = [(name, io.BytesIO(content)) for name, content in contents.items()]
    exports = upload_export_version(programme, programme_fixture.owner, files, previous)
    programme_fixture.run_jobs()
    for changes in (mapping_changes, {}):
        exports.refresh_from_db()
        confirm_export_mapping(
            exports, programme_fixture.owner, replace(exports.mapping, **changes), ConfirmedStep.MEANINGS
        )
        programme_fixture.run_jobs()
    exports.refresh_from_db()
    assert exports.is_ready, exports.error
    return exports


def create_export_versions(programme_fixture):
    """Create a programme with three versions of its exports. Return the second, which is the latest usable one."""
    programme = create_programme(programme_fixture.owner, "Industrial Engineering", is_simulated=True)
    programme.memberships.create(user=programme_fixture.viewer, role=MemberRole.VIEWER)
    tables = simulate_exports(160, seed=2)
    tables["admission"]["carrera"] = "Industrial"
    tables["academic"].loc[::97, "nota"] = np.nan
    contents = {f"{kind}.tsv": to_tsv(table, decimal=",") for kind, table in tables.items()}
    first_version = upload_and_confirm(programme_fixture, programme, contents, pass_mark=7)
    start_dataset_derivation(first_version, programme_fixture.owner, [Question(Topic.CONTINUES, 1)], with_studies=False)
    programme_fixture.run_jobs()

    first_version.files.filter(kind="academic").update(options=ReadOptions(separator="\t", decimal=","))
    plan = tables["plan"].drop_duplicates("sigla")
    second_version = upload_and_confirm(
        programme_fixture,
        programme,
        {"provinces.tsv": "provincia\tíndice\nCentral\t80\nNorte\t55\nSur\t48\n".encode()},
        first_version,
        last_term="2022-2",
        suspended_terms=["2020-1"],
        complete_terms=["2022-1"],
        programmes=["Industrial"],
        institution_wide=True,
        first_term_is_new=True,
        without_transfers=True,
        plan=[
            PlanCourse(row.sigla, int(row.semestre), (int(row.semestre) + 1) // 2, 3.5, is_required=index % 9 != 8)
            for index, row in enumerate(plan.itertuples())
        ],
        plan_terms=9,
        year_credits=30,
        final_course=plan["sigla"].iloc[-1],
        total_credits=140,
    )
    start_dataset_derivation(second_version, programme_fixture.owner, [Question(Topic.CONTINUES, 1, horizon=6)])
    start_dataset_derivation(
        second_version,
        programme_fixture.owner,
        [Question(Topic.YEAR_1, 1, horizon=7, on_time=3, finished_only=True)],
        with_studies=False,
    )
    programme_fixture.run_jobs()
    upload_export_version(
        programme, programme_fixture.owner, [("unreadable.tsv", io.BytesIO(b"student\tterm\n"))], second_version
    )
    programme_fixture.run_jobs()
    return second_version


def upload_grades(programme_fixture, programme):
    tables = factories.build_export_tables()
    tables["plan"] = tables["plan"].assign(programme="Computing", vigente_desde="2020-1")
    tables["academic"] = tables["academic"].astype({"grade": str})
    tables["academic"].loc[20:23, "grade"] = "A"
    contents = {f"{kind}.tsv": to_tsv(table) for kind, table in tables.items()}
    contents["scale.tsv"] = b"grade\tpoints\nA\t9\nF\t2\n"
    contents["equivalences.tsv"] = b"sigla_anterior\tsigla\nMA0\tMA1\n"
    return upload_and_confirm(programme_fixture, programme, contents, pass_mark=6)


def start_adviser(programme_fixture, programme, method):
    adviser = start_adviser_training(upload_grades(programme_fixture, programme), programme_fixture.owner)
    Adviser.objects.filter(pk=adviser.pk).update(method=method, cost=3)
    return adviser


def train_adviser(programme_fixture, programme, method):
    adviser = start_adviser(programme_fixture, programme, method)
    programme_fixture.run_jobs()
    return Adviser.objects.get(pk=adviser.pk)


def request_pdfs(programme_fixture, study, programme, language):
    """Queue a study report, a report on `programme` and a back-test report."""
    client = programme_fixture.create_client("owner", language)
    for url, data in {
        f"/studies/{study.pk}/report/": {"language": language},
        f"/programmes/{programme.pk}/report/": {"studies": [programme.studies.get().pk] if language == "en" else []},
        f"/programmes/{programme_fixture.programme.pk}/advice/back-test/pdf/": {},
    }.items():
        assert client.post(url, data).url.startswith("/pdfs/")


def record_api_calls(programme_fixture, programmes):
    calls = []
    rows = simulate_students(8, seed=7).drop(columns="outcome").assign(campus="West", born="1996-05-04", average=6.5)
    for index, programme in enumerate(programmes):
        token = f"ret_fixture-{index}"
        programme.tokens.create(
            user=programme_fixture.owner,
            name="Enrolment",
            secret_hash=hash_token(token),
            secret_suffix=token[-4:],
        )
        body = {"students": [*rows.to_dict("records"), {}]}
        paths = [f"/api/v1/studies/{study.pk}/classification" for study in programme.studies.order_by("created_at")]
        calls += [{"token": token, "path": path, "body": body} for path in paths]
    calls += [
        {"token": "ret_fixture-0", "path": "/api/v1/advice", "body": {"student": "WEAK", "courses": ["MA2", "PR2"]}},
        {"token": "ret_fixture-0", "path": "/api/v1/suggestion", "body": {"student": "STRONG"}},
    ]
    return [call | {"probabilities": call_api(call)} for call in calls]


def run_parts(job, part_count):
    for _ in range(part_count):
        tasks.execute_job_part(str(dispatch.select_ready_parts().filter(job=job).first().pk))


def run_until_merge(job):
    run_parts(job, 1)
    run_parts(job, job.parts.filter(stage=PartStage.BRANCH).count())


def simulate_interrupted_part(job):
    """Put the next part of `job` in the state that a killed worker leaves: running, with a claim."""
    part, now = dispatch.select_ready_parts().filter(job=job).first(), timezone.now()
    fields = {
        "claim_token": uuid.uuid4(),
        "attempt_count": 1,
        "fraction_complete": 0.25,
        "started_at": now,
        "heartbeat_at": now,
    }
    job.parts.filter(pk=part.pk).update(state=JobState.RUNNING, **fields)
    Job.objects.filter(pk=job.pk).update(state=JobState.RUNNING)


def create_unfinished_jobs(programme_fixture, dataset, studies, exports):
    """Create queued, running, failed and cancelled jobs. No job's result depends on the order in which they run."""
    user, options = programme_fixture.analyst, ComparisonOptions(["stump", "tan"], miss_cost=2, balanced=True)
    # Uploading grades runs every queued job, so it comes first.
    unchecked_exports = upload_grades(programme_fixture, create_programme(programme_fixture.owner, "Chemistry"))
    trained_adviser = train_adviser(programme_fixture, create_programme(programme_fixture.owner, "Physics"), "bag-e")
    start_adviser(programme_fixture, create_programme(programme_fixture.owner, "Mathematics"), "c45")
    # Training queues a back-test.
    run_parts(start_adviser_training(trained_adviser.exports, programme_fixture.owner).job, 1)

    term_parts = [YearPart("1", is_regular=True, start_month=3), YearPart("2", is_regular=True, start_month=8)]
    restart_export_check(
        unchecked_exports, programme_fixture.owner, Mapping(parts=term_parts, year_starts=3, pass_mark=5)
    )
    start_dataset_derivation(
        exports, programme_fixture.owner, [Question(Topic.YEAR_2, 2, horizon=9, on_time=5)], with_studies=False
    )
    start_example_programme(programme_fixture.owner)
    services.create_dataset(programme_fixture.programme, user, create_dataset_files(), "Queued")
    start_study(dataset, user, Settings("outcome", "id3", validation=Validation(folds=2)), name="Queued")
    create_student_file(studies[0], user, ContentFile(to_tsv(simulate_students(10, seed=3)), "queued.tsv"))
    with translation.override("es"):
        services.start_dataset_download(dataset, user, "xlsx")
        start_spreadsheet_download(studies[0], user, "Queued", "past", "S00", 1)
    request_pdfs(programme_fixture, studies[0], exports.programme, "en")
    start_comparison(studies[1], user, options)

    for job in (
        start_search(programme_fixture, dataset, "Running search").job,
        start_comparison(studies[2], user, options).job,
        start_comparison(Adviser.objects.get(pk=trained_adviser.pk), programme_fixture.owner, options).job,
    ):
        run_parts(job, 2)
        simulate_interrupted_part(job)
    run_until_merge(start_search(programme_fixture, dataset, "Search before its merge").job)
    run_until_merge(start_comparison(studies[4], user, options).job)
    simulate_interrupted_part(
        create_student_file(studies[0], user, ContentFile(to_tsv(simulate_students(10, seed=4)), "running.tsv")).job
    )

    failed_study = start_study(dataset, user, Settings("outcome", "c45", validation=Validation(folds=2)), name="Failed")
    fail_job(failed_study.job, build_message("jobs.too_long", minutes=30))
    fail_job(start_comparison(studies[5], user, options).job, build_message("jobs.worker_lost"))
    cancelled_study = start_search(programme_fixture, dataset, "Cancelled search")
    run_parts(cancelled_study.job, 2)
    cancel_job(cancelled_study.job)
