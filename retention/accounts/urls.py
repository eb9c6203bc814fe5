from django.contrib.auth.views import LogoutView
from django.urls import path

from retention.accounts import views

app_name = "accounts"
urlpatterns = [
    path("sign-in/", views.handle_sign_in, name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("welcome/<str:token>/", views.create_first_account, name="first"),
    path("password/", views.ChangePasswordView.as_view(), name="password"),
    path("password/forgot/", views.request_password_reset, name="forgot"),
    path("password/<uidb64>/<token>/", views.ResetPasswordView.as_view(), name="reset"),
    path("accounts/", views.list_accounts, name="list"),
]
