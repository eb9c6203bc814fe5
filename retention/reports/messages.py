from django.utils.translation import gettext_lazy as _

MESSAGES = {"reports.job": _("Report: %(name)s")}
