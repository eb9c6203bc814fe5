from django.urls import include, path

from retention.advising import views

app_name = "advising"
_programme_patterns = [
    path("", views.show_advising_home, name="home"),
    path("train/", views.handle_training_request, name="train"),
    path("settings/", views.edit_adviser_settings, name="settings"),
    path("back-test/", views.show_backtest, name="backtest"),
    path("back-test/pdf/", views.request_backtest_pdf, name="backtest_pdf"),
    path("students/", views.show_student_search, name="students"),
    path("student/", views.show_student_advice, name="student"),
    path("map/", views.show_curriculum_map, name="map"),
    path("course/", views.show_course, name="course"),
]
urlpatterns = [path("programmes/<uuid:pk>/advice/", include(_programme_patterns))]
