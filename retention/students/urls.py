from django.urls import path

from retention.students import views

app_name = "students"
urlpatterns = [
    path("studies/<uuid:pk>/students/", views.list_current_students, name="list"),
    path("studies/<uuid:pk>/students/upload/", views.upload_student_file, name="upload"),
    path("studies/<uuid:pk>/students/find/", views.show_student_search_results, name="find"),
    path("studies/<uuid:pk>/students/<slug:roster>/<int:row>/", views.show_record_classification, name="record"),
    path("studies/<uuid:pk>/groups/<int:node>/", views.list_group_members, name="group"),
    path("student-files/<uuid:pk>/", views.show_student_file, name="file"),
    path("student-files/<uuid:pk>/delete/", views.handle_student_file_deletion, name="delete"),
    path("student-spreadsheets/<uuid:pk>/", views.show_spreadsheet_download, name="spreadsheet"),
]
