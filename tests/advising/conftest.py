import pytest
from django.urls import reverse

from tests.advising.factories import create_trained_adviser


@pytest.fixture
def adviser(programme_fixture):
    return create_trained_adviser(programme_fixture)


@pytest.fixture
def advising_url(programme_fixture):
    """Return a function that reverses `advising:<view_name>` for the fixture's programme."""
    return lambda view_name: reverse(f"advising:{view_name}", args=[programme_fixture.programme.pk])
