from django.urls import path

from retention.jobs import views

app_name = "jobs"
urlpatterns = [
    path("programmes/<uuid:pk>/jobs/", views.list_jobs, name="list"),
    path("jobs/<uuid:pk>/", views.show_job, name="detail"),
    path("jobs/<uuid:pk>/progress/", views.poll_job, name="poll"),
    path("jobs/<uuid:pk>/cancel/", views.handle_job_cancellation, name="cancel"),
    path("jobs/<uuid:pk>/retry/", views.handle_job_retry, name="retry"),
    path("health", views.report_health, name="health"),
]
