from uuid import UUID

from django.http import HttpRequest

from retention.documents.models import Download, DownloadKind
from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole


def get_authorized_download(request: HttpRequest, pk: UUID, kind: DownloadKind) -> Download:
    """Return the download `pk` if it is of `kind`. Every kind but PDF holds student rows, and requires an analyst."""
    downloads = Download.objects.filter(kind=kind).select_related("programme", "job", "file")
    min_role = MemberRole.VIEWER if kind == DownloadKind.PDF else MemberRole.ANALYST
    return get_authorized_object(request, downloads, pk, min_role)
