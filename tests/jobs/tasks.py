"""Test tasks. A test can control when they finish, and count their completions through marker rows."""

import time
from pathlib import Path

from engine.messages import InputError, build_message
from retention.documents.blocks import ChartBlock, PdfDocument
from retention.documents.rendering import render_pdf
from retention.jobs.registry import register_task
from retention.jobs.services import start_job
from retention.programmes.models import AccessEntry, Programme


def start_test_job(task, queue="quick", programme=None, user=None, owner=None, **arguments):
    programme = programme or Programme.objects.create(name="Faults")
    title = build_message("core.text", text="A job")
    return start_job(programme, user, title=title, owner=owner, task=task, arguments=arguments, queue=queue)


def get_completion_markers(job_id):
    """Return the text of each marker that the job `job_id` committed."""
    return list(AccessEntry.objects.filter(actor=str(job_id)).values_list("subject", flat=True))


@register_task("tests.record_completion", keys=[])
def record_completion(job_context):
    save_completion_marker(job_context, "done")


def save_completion_marker(job_context, text):
    """Finish the part, saving `text` as an `AccessEntry` in the same transaction."""
    with job_context.finish_atomically():
        AccessEntry.objects.create(programme=job_context.job.programme, actor=str(job_context.job.pk), subject=text)


@register_task("tests.wait_for_signal_file", keys=["signal_file"])
def wait_for_signal_file(job_context, signal_file):
    while not Path(signal_file).exists():
        job_context.report_progress(0.5)
        time.sleep(0.02)
    save_completion_marker(job_context, "done")


@register_task("tests.split_word", keys=["word"])
def split_word(job_context, word):
    job_context.enqueue_branches(store_letter, [{"letter": letter} for letter in word], join_letters, {})


@register_task("tests.store_letter", keys=["letter"])
def store_letter(job_context, letter):
    if letter == "!":
        raise InputError("core.text", text="No shouting.")
    job_context.set_branch_result(letter.encode())


@register_task("tests.join_letters", keys=[])
def join_letters(job_context):
    save_completion_marker(job_context, b"".join(job_context.load_branch_results()).decode())


@register_task("tests.render_chart_pdf", keys=[])
def render_chart_pdf(job_context):
    chart = ChartBlock({"data": {"values": [{"size": 3}]}, "mark": "bar", "encoding": {"x": {"field": "size"}}})
    pdf_bytes = render_pdf(PdfDocument("Title", "", [chart]))
    save_completion_marker(job_context, pdf_bytes[:4].decode())


@register_task("tests.raise_key_error", keys=["secret"])
def raise_key_error(job_context, secret):
    raise KeyError(secret)
