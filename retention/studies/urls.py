from django.urls import path

from retention.studies.views import explorer, management, results

app_name = "studies"
urlpatterns = [
    path("programmes/<uuid:pk>/studies/", management.list_studies, name="list"),
    path("datasets/<uuid:pk>/new-study/", management.configure_new_study, name="new"),
    path("studies/<uuid:pk>/scores/", results.show_study_scores, name="dashboard"),
    path("studies/<uuid:pk>/best-attributes/", results.show_attribute_search, name="search"),
    path("studies/<uuid:pk>/copy/", management.configure_study_copy, name="copy"),
    path("studies/<uuid:pk>/edit/", management.edit_study, name="edit"),
    path("studies/<uuid:pk>/rerun/", management.handle_study_rerun, name="rerun"),
    path("studies/<uuid:pk>/rebuild/", management.handle_rebuild_without_sensitive_columns, name="rebuild"),
    path("studies/<uuid:pk>/delete/", management.confirm_study_deletion, name="delete"),
    path("studies/<uuid:pk>/tree/", explorer.show_tree, name="tree"),
    path("studies/<uuid:pk>/tree/scene/", explorer.navigate_tree, name="scene"),
    path("studies/<uuid:pk>/tree.<slug:extension>", explorer.download_tree, name="picture"),
    path("studies/<uuid:pk>/rules/", explorer.list_rules, name="rules"),
    path("studies/<uuid:pk>/classify/", explorer.show_classification_form, name="classify"),
    path("studies/<uuid:pk>/summary/", results.show_findings, {"page": "summary"}, name="summary"),
    path("studies/<uuid:pk>/factors/", results.show_findings, {"page": "factors"}, name="factors"),
    path("studies/<uuid:pk>/trust/", results.show_findings, {"page": "trust"}, name="trust"),
]
