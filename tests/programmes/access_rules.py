from retention.programmes.models import MemberRole
from retention.programmes.services import create_invitation
from tests.access import OWNER, PUBLIC, SIGNED_IN, VIEWER, AccessRule

RULES = {
    "programmes:list": AccessRule(SIGNED_IN),
    "programmes:home": AccessRule(VIEWER, ("programme",), status=302),
    "programmes:edit": AccessRule(OWNER, ("programme",)),
    "programmes:delete": AccessRule(OWNER, ("programme",)),
    "programmes:access_log": AccessRule(OWNER, ("programme",)),
    "programmes:members": AccessRule(OWNER, ("programme",)),
    "programmes:member": AccessRule(OWNER, ("membership",), "post", status=302),
    "programmes:withdraw": AccessRule(OWNER, ("invitation",), "post", status=302),
    "programmes:join": AccessRule(PUBLIC, ("invitation token",)),
}


def create_fixtures(programme_fixture, fixtures):
    return {
        "invitation token": create_invitation(programme_fixture.programme, "new@example.org", MemberRole.VIEWER),
        "invitation": programme_fixture.programme.invitations.get(),
        "membership": programme_fixture.viewer.memberships.get(),
    }
