from django.urls import path

from retention.reports import views

app_name = "reports"
urlpatterns = [
    path("studies/<uuid:pk>/report/", views.request_study_report, name="study"),
    path("programmes/<uuid:pk>/report/", views.request_programme_report, name="programme"),
]
