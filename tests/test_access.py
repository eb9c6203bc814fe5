"""Requests every URL with every rank of visitor. Each app states its rules in tests/<app>/access_rules.py."""

from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests import access

RULE_MODULES = [
    import_module(f"tests.{app}.access_rules")
    for app in settings.OWN_APPS
    if (Path(__file__).parent / app / "access_rules.py").exists()
]
RULES = {name: rule for module in RULE_MODULES for name, rule in module.RULES.items()}
RANKS = {
    "anonymous": access.PUBLIC,
    "non_member": access.SIGNED_IN,
    "viewer": access.VIEWER,
    "analyst": access.ANALYST,
    "owner": access.OWNER,
}


def iter_url_names(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from iter_url_names(pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield f"{prefix}{pattern.name}"


def create_fixtures(programme_fixture):
    """Create each app's objects and return them by name. Each app receives the objects of the apps before it."""
    fixtures = {"programme": programme_fixture.programme}
    for module in RULE_MODULES:
        fixtures |= module.create_fixtures(programme_fixture, fixtures) if hasattr(module, "create_fixtures") else {}
    return fixtures


def build_url(name, fixtures):
    arguments = (fixtures.get(argument, argument) for argument in RULES[name].arguments)
    return reverse(name, args=[getattr(argument, "pk", argument) for argument in arguments])


def request_status(client, method, url, query):
    """Return the status of a request whose writes are rolled back. A redirect to the sign-in page counts as 401."""
    with transaction.atomic():
        response = getattr(client, method)(url, query)
        transaction.set_rollback(True)
    sign_in_prefix = reverse("accounts:sign_in") + "?next="
    is_sign_in_redirect = response.status_code == 302 and response.url.startswith(sign_in_prefix)
    return 401 if is_sign_in_redirect else response.status_code


def test_every_url_has_an_access_rule():
    assert set(iter_url_names(get_resolver())) == set(RULES)


def test_every_url_enforces_its_access_rule(programme_fixture):
    fixtures = create_fixtures(programme_fixture)
    mismatches = []
    for visitor, rank in RANKS.items():
        client = Client() if visitor == "anonymous" else programme_fixture.create_client(visitor, language="es")
        cookies = client.cookies.output(header="")
        for name, rule in RULES.items():
            url = build_url(name, fixtures)
            for method in {rule.method} if rank >= rule.min_rank else {"get", "post"}:
                client.cookies.load(cookies)
                status = request_status(client, method, url, rule.query)
                if rank >= rule.min_rank:
                    is_expected = status == rule.status
                else:
                    # A non-member must not learn that the object exists.
                    is_hidden = visitor == "non_member" and access.VIEWER <= rule.min_rank <= access.OWNER
                    denial_statuses = {404} if is_hidden else {401, 403}
                    is_expected = status in denial_statuses or (status == 405 and method != rule.method)
                if not is_expected:
                    mismatches.append((name, visitor, method, status))
    assert not mismatches, "\n".join(map(str, mismatches))
