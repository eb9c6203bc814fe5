from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, include, path

from retention.api import views
from retention.api.endpoints import api
from retention.api.errors import convert_method_error_to_json

# django-ninja's root view is an error page, so it is replaced by a redirect below. The operations are exempt from the
# login middleware because they require a token and do not accept a session.
_endpoint_patterns = [
    pattern for pattern in api.urls[0] if isinstance(pattern, URLPattern) and pattern.name != "api-root"
]
for _pattern in _endpoint_patterns:
    _pattern.callback = login_not_required(convert_method_error_to_json(_pattern.callback))

app_name = "api"
urlpatterns = [
    path("programmes/<uuid:pk>/tokens/", views.show_api_tokens, name="tokens"),
    path("tokens/<uuid:pk>/revoke/", views.revoke_api_token, name="revoke"),
    path("api/v1/", views.redirect_to_openapi_document, name="api-root"),
    path("api/v1/", include(_endpoint_patterns)),
]
