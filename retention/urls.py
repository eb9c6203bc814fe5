"""The root URL configuration: the URLs of every app, and the error handlers."""

from importlib.util import find_spec

from django.conf import settings
from django.urls import include, path

_modules = (f"retention.{app}.urls" for app in settings.OWN_APPS)
urlpatterns = [path("", include(module)) for module in _modules if find_spec(module)]

handler400 = "retention.core.errors.render_bad_request"
handler403 = "retention.core.errors.render_forbidden"
handler404 = "retention.core.errors.render_not_found"
handler500 = "retention.core.errors.render_server_error"
