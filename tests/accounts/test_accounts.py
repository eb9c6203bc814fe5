import re

from django.test import Client
from django.urls import reverse

from retention.accounts import selectors
from retention.accounts.models import User
from tests.installation import EMAIL, PASSWORD

NEW_ACCOUNT = {"name": "First", "email": EMAIL, "password1": PASSWORD, "password2": PASSWORD}
NEW_PASSWORD = {"new_password1": "seven yellow pears", "new_password2": "seven yellow pears"}


def create_first_account():
    client = Client()
    client.post(selectors.build_first_account_path(), NEW_ACCOUNT)
    return client


def can_sign_in(password, email=EMAIL):
    return Client().post(reverse("accounts:sign_in"), {"username": email, "password": password}).status_code == 302


def reset_password(link):
    client = Client()
    response = client.get(link)
    return response.status_code == 302 and client.post(response.url, NEW_PASSWORD).status_code == 302


def test_the_first_account_link_creates_only_one_account(db):
    assert create_first_account().get("/").status_code == 200
    response = Client().post(selectors.build_first_account_path(), NEW_ACCOUNT | {"email": "next@example.org"})
    assert response.status_code == 410
    assert list(User.objects.values_list("email", "is_administrator")) == [(EMAIL, True)]


def test_an_invalid_or_expired_link_creates_no_account(db, settings):
    assert Client().post(reverse("accounts:first", args=["guess"]), NEW_ACCOUNT).status_code == 410
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert Client().post(selectors.build_first_account_path(), NEW_ACCOUNT).status_code == 410


def test_sign_in_ignores_the_case_of_the_address(db):
    create_first_account()
    assert can_sign_in(PASSWORD, EMAIL.upper())


def test_five_wrong_passwords_lock_the_address_until_it_is_reset(db):
    create_first_account()
    for attempt in range(5):
        assert not can_sign_in("wrong", EMAIL.upper() if attempt % 2 else EMAIL)
    assert not can_sign_in(PASSWORD)
    assert reset_password(selectors.build_password_reset_path(User.objects.get()))
    assert can_sign_in(NEW_PASSWORD["new_password1"])


def test_a_password_link_needs_no_mail_server_and_works_once(db):
    link = create_first_account().post(reverse("accounts:list"), {"email": EMAIL}).context["link"]
    assert reset_password(link)
    assert not reset_password(link)
    assert not can_sign_in(PASSWORD)


def test_a_password_link_expires(db, settings):
    create_first_account()
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert not reset_password(selectors.build_password_reset_path(User.objects.get()))


def test_a_reset_request_sends_an_email_and_does_not_reveal_accounts(db, settings, mailoutbox):
    create_first_account()
    settings.SENDS_MAIL = True
    responses = [Client().post(reverse("accounts:forgot"), {"email": email}) for email in (EMAIL, "none@example.org")]
    assert responses[0].url == responses[1].url
    assert [mail.to for mail in mailoutbox] == [[EMAIL]]
    assert reset_password(re.search(r"http\S+", mailoutbox[0].body)[0])
