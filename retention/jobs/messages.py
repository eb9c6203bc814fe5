from django.utils.translation import gettext_lazy as _

MESSAGES = {
    "jobs.too_long": _(
        "The job was stopped at its time limit of %(minutes)s minutes. Try again with fewer attributes or rows."
    ),
    "jobs.out_of_memory": _("The computer ran out of memory. Close other programs, or use fewer attributes or rows."),
    "jobs.data_gone": _("The data that this job needs was deleted. Upload it again and start anew."),
    "jobs.worker_lost": _(
        "The job was interrupted three times, perhaps for lack of memory. Retry it, or use fewer attributes or rows."
    ),
    "jobs.crashed": _(
        "The job met a fault in the program. Your data is safe. Retry it; if it fails again, "
        "give this code to whoever runs the installation: %(job)s"
    ),
    "jobs.unknown_task": _(
        "This version of Retention does not know the task %(name)s, or its arguments. "
        "Check that the server and the workers run the same version, then retry."
    ),
    "jobs.resumed": _("The work was interrupted, and starts again."),
    "jobs.no_broker": _("A separate worker needs REDIS_URL; without it, `retention serve` runs the jobs itself."),
}
