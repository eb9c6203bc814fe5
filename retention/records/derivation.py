"""The body of the derivation job: create a dataset for each question and start its study."""

from django.urls import reverse

from engine.messages import InputError, Message, build_message
from engine.records import (
    COHORT_COLUMN,
    OUTCOME_COLUMN,
    STUDENT_COLUMN,
    DerivedTable,
    Question,
    build_checkpoint_attributes,
    build_lookup_steps,
    derive,
    describe_outcome_classes,
    follow,
)
from engine.studies import ExcludedRows, Settings
from engine.tables import Lookup, PreparationStep
from retention.datasets.models import Dataset, DatasetOrigin
from retention.datasets.tables import create_derived_dataset
from retention.jobs.context import JobContext
from retention.records.models import LOOKUP_FILE_KIND, Derivation, Exports
from retention.records.selectors import (
    load_export_records,
    read_export_files,
    select_lookup_sources,
)
from retention.studies.services import start_study


def derive_question_datasets(
    job_context: JobContext, exports: Exports, questions: list[Question], with_studies: bool
) -> None:
    """Derive a dataset for each of `questions` and, if `with_studies`, start a study of each.

    A question that the records cannot answer is logged and skipped. Raise `InputError` if all are skipped, or if
    `exports` is not ready.
    """
    if not exports.is_ready:
        raise InputError("records.not_checked")
    job_context.report_progress(0.05, build_message("records.checking"))
    cohort_data = follow(load_export_records(exports))
    lookup_sources = select_lookup_sources(read_export_files(exports, [LOOKUP_FILE_KIND]))
    attributes_by_checkpoint = {
        term: build_checkpoint_attributes(cohort_data, term) for term in {question.checkpoint for question in questions}
    }
    tables_and_steps, errors = [], []
    for question_index, question in enumerate(questions):
        job_context.report_progress(
            0.5 + 0.4 * question_index / len(questions),
            build_message("records.deriving", question=_build_question_title(question)),
        )
        try:
            derived_table = derive(cohort_data, question, attributes_by_checkpoint[question.checkpoint])
        except InputError as error:
            errors.append(error)
            job_context.add_log_message(error.message)
        else:
            tables_and_steps.append((derived_table, build_lookup_steps(derived_table.table, lookup_sources)[0]))
    if not tables_and_steps:
        raise errors[0]
    with job_context.finish_atomically():
        # Create in reverse order: lists are sorted newest first and should start with the first question.
        for derived_table, steps in reversed(tables_and_steps):
            dataset = _get_or_create_dataset(job_context, exports, derived_table, steps)
            if with_studies:
                start_study(dataset, job_context.job.user, Settings(OUTCOME_COLUMN))


def _build_question_title(question: Question) -> Message:
    checkpoint = build_message("records.checkpoint", term=question.checkpoint)
    return build_message(
        "records.question", topic=build_message(f"records.topic_{question.topic}"), checkpoint=checkpoint
    )


def _get_or_create_dataset(
    job_context: JobContext, exports: Exports, derived_table: DerivedTable, new_lookup_steps: list[PreparationStep]
) -> Dataset:
    """Return the latest dataset of the same topic and checkpoint if it is up to date, else its next version.

    A new version inherits the previous steps, except lookups on a column that `new_lookup_steps` also covers.
    """
    question = derived_table.outcomes.question
    previous_derivations = Derivation.objects.filter(
        exports__programme=exports.programme, question__topic=question.topic, question__checkpoint=question.checkpoint
    )
    last_derivation = previous_derivations.select_related("dataset").order_by("-created_at").first()
    inputs = (exports.pk, exports.revision, question)
    if (
        last_derivation
        and last_derivation.dataset.is_ready
        and (last_derivation.exports_id, last_derivation.revision, last_derivation.question) == inputs
    ):
        return last_derivation.dataset
    lookup_columns = [step.column for step in new_lookup_steps if isinstance(step, Lookup)]
    previous_steps = last_derivation.dataset.steps if last_derivation else []
    carried_over_steps = [
        step for step in previous_steps if not (isinstance(step, Lookup) and step.column in lookup_columns)
    ]
    dataset = create_derived_dataset(
        exports.programme,
        job_context.job.user,
        derived_table.table,
        _build_dataset_origin(exports, derived_table),
        current_table=derived_table.current if len(derived_table.current) else None,
        previous_version=last_derivation.dataset if last_derivation else None,
        steps=new_lookup_steps + carried_over_steps,
    )
    Derivation.objects.create(dataset=dataset, exports=exports, revision=exports.revision, question=question)
    return dataset


def _build_dataset_origin(exports: Exports, derived_table: DerivedTable) -> DatasetOrigin:
    outcomes = derived_table.outcomes
    file_names = list(exports.files.exclude(kind="").values_list("file__name", flat=True))
    return DatasetOrigin(
        title=_build_question_title(outcomes.question),
        url=f"{reverse('records:questions', args=[exports.pk])}?topic={outcomes.question.topic}",
        outcome_column=OUTCOME_COLUMN,
        student_column=STUDENT_COLUMN,
        cohort_column=COHORT_COLUMN,
        labels=derived_table.labels,
        suspected_leaks=derived_table.leaks,
        excluded_rows=[
            ExcludedRows(build_message(f"records.out_{count.value}"), count.count) for count in outcomes.funnel
        ],
        notes=[describe_outcome_classes(outcomes), *outcomes.notes, *_build_provenance_notes(exports, file_names)],
        file_names=file_names,
    )


def _build_provenance_notes(exports: Exports, file_names: list[str]) -> list[Message]:
    assert exports.data_check
    mapping = exports.mapping
    regular_term_names = [part.name for part in mapping.parts if part.is_regular]
    notes = [
        build_message(
            "records.made_from",
            version=exports.version,
            files=file_names,
            terms=regular_term_names,
            last=exports.data_check.last_term,
        )
    ]
    if mapping.pass_mark is not None:
        notes.append(build_message("records.pass_mark", mark=mapping.pass_mark))
    if mapping.programmes:
        notes.append(build_message("records.of_programmes", programmes=mapping.programmes))
    return notes
