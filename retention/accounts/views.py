"""Views for signing in, creating the first account and setting passwords."""

from axes.utils import reset as reset_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.translation import gettext as _

from retention.accounts.forms import AccountCreationForm, ChangePasswordForm, EmailForm, ResetPasswordForm
from retention.accounts.models import User
from retention.accounts.selectors import can_create_first_account, get_current_user
from retention.accounts.services import create_account, send_password_reset_email

MIN_RESET_EMAIL_INTERVAL_SECONDS = 300


@login_not_required
def handle_sign_in(request: HttpRequest) -> HttpResponse:
    context = {"has_accounts": User.objects.exists()}
    return auth_views.LoginView.as_view(template_name="accounts/sign_in.html", extra_context=context)(request)  # type: ignore[return-value]


@login_not_required
def create_first_account(request: HttpRequest, token: str) -> HttpResponse:
    if not can_create_first_account(token):
        return render(request, "accounts/expired_link.html", status=410)
    form = AccountCreationForm(request.POST or None, instance=User(is_administrator=True))
    if form.is_valid():
        create_account(request, form)
        return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "accounts/first_account.html", {"form": form})


@login_not_required
def request_password_reset(request: HttpRequest) -> HttpResponse:
    """Send a rate-limited reset link. The response does not reveal whether the address has an account."""
    form = EmailForm(request.POST or None)
    if settings.SENDS_MAIL and form.is_valid():
        user = User.objects.filter(email=form.cleaned_data["email"]).first()
        if user and cache.add(f"reset-mail:{user.pk}", True, MIN_RESET_EMAIL_INTERVAL_SECONDS):
            send_password_reset_email(request, user)
        messages.success(request, _("If that address has an account, a link is on its way."))
        return redirect("accounts:sign_in")
    return render(request, "accounts/forgot_password.html", {"form": form, "sends_mail": settings.SENDS_MAIL})


class ResetPasswordView(auth_views.PasswordResetConfirmView):
    """The target of a reset link: sets the password, clears any lockout and signs the user in."""

    form_class = ResetPasswordForm
    template_name = "accounts/set_password.html"
    success_url = reverse_lazy(settings.LOGIN_REDIRECT_URL)
    post_reset_login = True
    post_reset_login_backend = "django.contrib.auth.backends.ModelBackend"

    def form_valid(self, form: SetPasswordForm) -> HttpResponse:
        reset_lockout(username=form.user.email)
        return super().form_valid(form)

    def get_template_names(self) -> list[str]:
        return [self.template_name if self.validlink else "accounts/expired_link.html"]


class ChangePasswordView(auth_views.PasswordChangeView):
    form_class = ChangePasswordForm
    template_name = "accounts/set_password.html"

    def get_success_url(self) -> str:
        messages.success(self.request, _("Your password was changed."))
        return str(reverse_lazy(settings.LOGIN_REDIRECT_URL))


def list_accounts(request: HttpRequest) -> HttpResponse:
    """List all accounts for the administrator. A POST creates a password reset link for one of them."""
    # The owner role is not sufficient, because a reset link gives access to all of the account's programmes.
    if not get_current_user(request).is_administrator:
        raise PermissionDenied
    context: dict[str, object] = {"accounts": User.objects.order_by("name")}
    if request.method == "POST":
        user = get_object_or_404(User, email=request.POST.get("email"))
        link, is_email_sent = send_password_reset_email(request, user)
        context |= {"link": link, "is_email_sent": is_email_sent, "email": user.email}
    return render(request, "accounts/list.html", context)
