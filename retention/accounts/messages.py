from django.utils.translation import gettext_lazy as _

MESSAGES = {"accounts.unknown": _("No account has the address %(email)s; check its spelling.")}
