from django.urls import path

from retention.records.views import management, overview, wizard

app_name = "records"
urlpatterns = [
    path("example/", management.handle_example_request, name="example"),
    path("export-templates/<slug:kind>/", management.download_export_template, name="template"),
    path("programmes/<uuid:pk>/exports/upload/", management.handle_export_upload, name="upload"),
    path("programmes/<uuid:pk>/cohorts/", overview.show_cohort_overview, name="overview"),
    path("exports/<uuid:pk>/", wizard.redirect_to_current_step, name="exports"),
    path("exports/<uuid:pk>/files/", management.handle_additional_files, name="add"),
    path("export-files/<uuid:pk>/reading/", management.handle_export_reread, name="reading"),
    path("exports/<uuid:pk>/columns/", wizard.confirm_columns, name="columns"),
    path("exports/<uuid:pk>/meanings/", wizard.confirm_meanings, name="meanings"),
    path("exports/<uuid:pk>/check/", wizard.show_data_check, name="check"),
    path("exports/<uuid:pk>/plan/", wizard.edit_plan, name="plan"),
    path("exports/<uuid:pk>/questions/", wizard.choose_question, name="questions"),
    path("exports/<uuid:pk>/run/", wizard.rerun_questions, name="run"),
    path("exports/<uuid:pk>/delete/", management.confirm_export_deletion, name="delete"),
]
