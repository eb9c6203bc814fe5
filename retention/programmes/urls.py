from django.urls import path

from retention.programmes import views

app_name = "programmes"
urlpatterns = [
    path("", views.list_programmes, name="list"),
    path("programmes/<uuid:pk>/", views.redirect_to_programme_home, name="home"),
    path("programmes/<uuid:pk>/settings/", views.edit_programme, name="edit"),
    path("programmes/<uuid:pk>/delete/", views.confirm_programme_deletion, name="delete"),
    path("programmes/<uuid:pk>/access-log/", views.show_access_log, name="access_log"),
    path("programmes/<uuid:pk>/members/", views.list_members, name="members"),
    path("members/<uuid:pk>/", views.update_member, name="member"),
    path("invitations/<uuid:pk>/withdraw/", views.revoke_invitation, name="withdraw"),
    path("join/<str:token>/", views.join_programme, name="join"),
]
