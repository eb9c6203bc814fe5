"""Replace dotted paths with task names, and set each job's owner. Download tasks migrate with their own rows."""

from typing import Any

from django.db import migrations

# In each of these tasks, the argument "pk", if there is one, is the job's owner.
TASK_NAMES = {
    "retention.advising.training.backtest_adviser": "advising.backtest",
    "retention.advising.training.train_adviser": "advising.train",
    "retention.comparisons.work.merge": "comparisons.merge_parts",
    "retention.comparisons.work.plan": "comparisons.plan",
    "retention.comparisons.work.try_one": "comparisons.evaluate_method",
    "retention.datasets.editing.build_dataset": "datasets.build",
    "retention.records.example.load_example": "records.load_example",
    "retention.records.work.answer": "records.answer",
    "retention.records.work.examine": "records.examine",
    "retention.students.files.classify_file": "students.classify_file",
    "retention.studies.work.fit_part": "studies.fit_part",
    "retention.studies.work.merge_parts": "studies.merge_parts",
    "retention.studies.work.run_study": "studies.run",
}
# The parameters that had a default value. A part now stores every argument.
DEFAULT_ARGUMENTS = {"records.answer": {"with_studies": True}, "records.examine": {"is_trusted": False}}


def set_task_names_and_owners(apps: Any, schema_editor: Any) -> None:
    parts, jobs = apps.get_model("jobs", "Part").objects, apps.get_model("jobs", "Job").objects
    rows = parts.filter(task_name__in=list(TASK_NAMES)).values_list("pk", "job_id", "task_name", "arguments")
    owner_ids = {}
    for pk, job_id, path, arguments in list(rows):
        name = TASK_NAMES[path]
        parts.filter(pk=pk).update(task_name=name, arguments=DEFAULT_ARGUMENTS.get(name, {}) | arguments)
        if "pk" in arguments:
            owner_ids[job_id] = arguments["pk"]
    for job_id, owner_id in owner_ids.items():
        jobs.filter(pk=job_id).update(owner_id=owner_id)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_rename_part_fields_add_owner")]

    operations = [migrations.RunPython(set_task_names_and_owners, migrations.RunPython.noop)]
