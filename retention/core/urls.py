from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.i18n import set_language

from retention.core import views

app_name = "core"
urlpatterns = [
    path("language/", login_not_required(set_language), name="language"),
    path("guide/", views.show_guide, name="guide"),
    path("charts-<slug:version>.js", views.serve_chart_bundle, name="chart_library"),
]
