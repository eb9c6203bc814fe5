import os
from dataclasses import dataclass

import pytest
from django.core.cache import cache
from django.test import Client
from django.utils import translation
from hypothesis import settings as hypothesis_settings

from retention.accounts.models import User
from retention.jobs import dispatch, tasks
from retention.jobs.models import Job
from retention.programmes.models import MemberRole, Programme
from retention.programmes.services import create_programme

pytest_plugins = ["tests.browser_session", "tests.benchmarks.measuring"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
hypothesis_settings.load_profile("seeded")


@dataclass
class ProgrammeFixture:
    """A programme with a member in each role, and a non-member who owns another programme."""

    programme: Programme
    owner: User
    analyst: User
    viewer: User
    non_member: User

    @classmethod
    def create(cls):
        names = ["owner", "analyst", "viewer", "non_member"]
        owner, analyst, viewer, non_member = (
            User.objects.create(name=name, email=f"{name}@example.org") for name in names
        )
        programme = create_programme(owner, "Engineering")
        programme.memberships.create(user=analyst, role=MemberRole.ANALYST)
        programme.memberships.create(user=viewer, role=MemberRole.VIEWER)
        create_programme(non_member, "Law")
        return cls(programme, owner, analyst, viewer, non_member)

    def create_client(self, role="analyst", language="en"):
        client = Client(headers={"Accept-Language": language})
        client.force_login(getattr(self, role), backend="django.contrib.auth.backends.ModelBackend")
        return client

    @staticmethod
    def run_jobs():
        """Run all queued parts in this thread. A crash fails the test; an `InputError` is stored in `job.error`."""
        while part := dispatch.select_ready_parts().first():
            tasks.execute_job_part(str(part.pk))
        assert not Job.objects.filter(error__code="jobs.crashed").exists(), "a job crashed: see the captured log"


@pytest.fixture
def programme_fixture(db):
    return ProgrammeFixture.create()


@pytest.fixture
def run_jobs(db):
    return ProgrammeFixture.run_jobs


@pytest.fixture(autouse=True)
def reset_cache_and_language():
    cache.clear()
    with translation.override("en"):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI, report a skipped test as failed, unless it was skipped because the shared data is absent."""
    report = yield
    if os.environ.get("CI") and report.skipped and "../shared is absent" not in str(report.longrepr):
        report.outcome = "failed"
    return report
