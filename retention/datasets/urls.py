from django.urls import path

from retention.datasets.views import management, preview, steps

app_name = "datasets"
urlpatterns = [
    path("programmes/<uuid:pk>/data/", management.list_datasets, name="list"),
    path("programmes/<uuid:pk>/data/table/", management.upload_dataset, name="upload"),
    path("datasets/<uuid:pk>/", preview.show_dataset, name="detail"),
    path("datasets/<uuid:pk>/kinds/", preview.handle_column_kinds_change, name="kinds"),
    path("datasets/<uuid:pk>/spellings/", preview.handle_spelling_merge_change, name="spellings"),
    path("datasets/<uuid:pk>/join/", preview.handle_join_options_change, name="join"),
    path("datasets/<uuid:pk>/files/", preview.handle_slot_upload, name="put_file"),
    path("dataset-files/<uuid:pk>/reading/", preview.handle_read_options_change, name="reading"),
    path("dataset-files/<uuid:pk>/remove/", preview.handle_upload_removal, name="remove_file"),
    path("datasets/<uuid:pk>/steps/", steps.list_steps, name="steps"),
    path("datasets/<uuid:pk>/steps/new/<slug:step_name>/", steps.handle_step_form, name="add_step"),
    path(
        "datasets/<uuid:pk>/steps/<int:step_index>-of-<int:step_count>/undo/",
        steps.handle_step_removal,
        name="undo_step",
    ),
    path("datasets/<uuid:pk>/version/", management.upload_dataset_version, name="version"),
    path("datasets/<uuid:pk>/rename/", management.rename_dataset, name="rename"),
    path("datasets/<uuid:pk>/delete/", management.confirm_dataset_deletion, name="delete"),
    path("datasets/<uuid:pk>/download/", management.download_dataset, name="download"),
    path("dataset-downloads/<uuid:pk>/", management.show_dataset_download, name="written"),
    path("dataset-downloads/<uuid:pk>/file/", management.send_dataset_download, name="written_file"),
]
