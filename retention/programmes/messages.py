from django.utils.translation import gettext_lazy as _

MESSAGES = {"programmes.last_owner": _("A programme needs an owner. Make someone else an owner first.")}
