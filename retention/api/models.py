from django.db import models

from retention.accounts.models import User
from retention.core.models import UUIDModel
from retention.programmes.models import Programme


class Token(UUIDModel):
    """A bearer token for the API, limited to one programme. Only the secret's hash and suffix are stored."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="tokens")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=100)
    secret_hash = models.CharField(max_length=64, unique=True)
    secret_suffix = models.CharField(max_length=4)
    last_used_on = models.DateField(null=True)

    def __str__(self) -> str:
        return f"{self.name} (…{self.secret_suffix})"
