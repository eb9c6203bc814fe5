"""Translated texts for the message codes of the students app."""

from django.utils.translation import gettext_lazy as _

MESSAGES = {
    "students.job": _("Classifying the students of %(name)s"),
    "students.writing": _("Writing the list %(name)s"),
    "students.too_many": _(
        "The file has %(rows)s rows, and a list holds at most %(most)s. Split it and upload each part."
    ),
}
