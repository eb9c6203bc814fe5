from django.test import Client
from django.urls import reverse
from django.utils import timezone

from retention.accounts.models import User
from retention.programmes.models import Invitation, MemberRole
from tests.installation import PASSWORD

NEW_ACCOUNT = {"name": "Colleague", "password1": PASSWORD, "password2": PASSWORD}


def create_invitation_link(programme_fixture, email, role=MemberRole.ANALYST):
    url = reverse("programmes:members", args=[programme_fixture.programme.pk])
    return programme_fixture.create_client("owner").post(url, {"email": email, "role": role.value}).context["link"]


def get_roles_by_email(programme_fixture):
    return dict(programme_fixture.programme.memberships.values_list("user__email", "role"))


def test_an_invitation_works_once_and_only_for_its_address(programme_fixture):
    link = create_invitation_link(programme_fixture, "New@Example.org")
    Client().post(link, NEW_ACCOUNT | {"email": "other@example.org"})
    assert get_roles_by_email(programme_fixture)["new@example.org"] == MemberRole.ANALYST
    assert not User.objects.filter(email="other@example.org").exists()
    assert Client().get(link).status_code == 410


def test_an_invitation_expires(programme_fixture):
    link = create_invitation_link(programme_fixture, "new@example.org")
    Invitation.objects.update(expires_at=timezone.now())
    assert Client().post(link, NEW_ACCOUNT).status_code == 410


def test_an_invitation_cannot_take_over_an_existing_account(programme_fixture):
    link = create_invitation_link(programme_fixture, programme_fixture.non_member.email)
    assert Client().post(link, NEW_ACCOUNT).url.startswith(reverse("accounts:sign_in"))
    assert programme_fixture.non_member.email not in get_roles_by_email(programme_fixture)
    programme_fixture.create_client("non_member").post(link)
    assert get_roles_by_email(programme_fixture)[programme_fixture.non_member.email] == MemberRole.ANALYST


def test_an_invitation_is_emailed_if_a_mail_server_is_configured(programme_fixture, settings, mailoutbox):
    settings.SENDS_MAIL = True
    assert create_invitation_link(programme_fixture, "new@example.org") in mailoutbox[0].body


def test_a_removed_member_loses_access_at_once(programme_fixture):
    analyst_client = programme_fixture.create_client()
    programme_fixture.create_client("owner").post(
        reverse("programmes:member", args=[programme_fixture.analyst.memberships.get().pk]), {"remove": ""}
    )
    assert analyst_client.get(programme_fixture.programme.get_absolute_url()).status_code == 404


def test_the_last_owner_cannot_be_removed_or_demoted(programme_fixture):
    url = reverse("programmes:member", args=[programme_fixture.owner.memberships.get().pk])
    for form_data in ({"remove": ""}, {"role": MemberRole.VIEWER.value}):
        assert "needs an owner" in programme_fixture.create_client("owner").post(url, form_data, follow=True).text
    assert get_roles_by_email(programme_fixture)[programme_fixture.owner.email] == MemberRole.OWNER
