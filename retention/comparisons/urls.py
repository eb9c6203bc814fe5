from django.urls import path

from retention.comparisons import views

app_name = "comparisons"
urlpatterns = [
    path("studies/<uuid:pk>/methods/", views.show_study_comparison, name="study"),
    path("studies/<uuid:pk>/methods/start/", views.handle_study_comparison_request, name="study_start"),
    path("studies/<uuid:pk>/methods/<slug:method_key>/", views.show_study_network, name="study_network"),
    path("programmes/<uuid:pk>/advice/methods/", views.show_adviser_comparison, name="adviser"),
    path("programmes/<uuid:pk>/advice/methods/start/", views.handle_adviser_comparison_request, name="adviser_start"),
    path("programmes/<uuid:pk>/advice/methods/<slug:method_key>/", views.show_adviser_network, name="adviser_network"),
    path("programmes/<uuid:pk>/methods/", views.show_cross_study_ranking, name="programme"),
    path("programmes/<uuid:pk>/methods/start/", views.handle_programme_comparison_request, name="programme_start"),
]
