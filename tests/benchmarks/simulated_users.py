"""Simulated users. Every function except `simulate_user` runs inside the installation under test."""

import random
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

from django.core.files import File
from django.template import Template
from django.test import Client
from django.test.utils import instrumented_test_render
from django.urls import reverse

from engine.studies.settings import SearchSettings, Settings
from retention.accounts.models import User
from retention.datasets.models import Dataset, UploadSlot
from retention.datasets.services import create_dataset
from retention.programmes.models import MemberRole
from retention.programmes.services import create_programme
from retention.studies.models import Study
from retention.studies.services import start_study

# Django accepts any CSRF token that matches the CSRF cookie.
CSRF_TOKEN = "x" * 32


def upload_dataset(path):
    owner = User.objects.create(name="Owner", email="owner@example.org")
    with Path(path).open("rb") as table:
        return create_dataset(create_programme(owner, "Load"), owner, {UploadSlot.FIRST: File(table, "table.tsv")}).pk


def submit_study(dataset, learner="readable", use_search=False):
    dataset = Dataset.objects.get(pk=dataset)
    settings = Settings(dataset.profiles[-1].name, learner, search=SearchSettings() if use_search else None)
    return start_study(dataset, dataset.user, settings).pk


def get_job_seconds(study_id):
    job = Study.objects.get(pk=study_id).job
    return (job.finished_at - job.created_at).total_seconds()


def create_sessions(dataset_id, user_count):
    """Create `count` users, alternately analysts and viewers, and return their session keys."""
    programme, session_keys = Dataset.objects.get(pk=dataset_id).programme, []
    for user_index in range(user_count):
        user, client = User.objects.create(name="User", email=f"{user_index}@example.org"), Client()
        programme.memberships.create(user=user, role=[MemberRole.ANALYST, MemberRole.VIEWER][user_index % 2])
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        session_keys.append(client.cookies["sessionid"].value)
    return session_keys


def build_requests(study_id, request_count=70):
    """Return (URL, form data or None) pairs: `count` each of pages, node clicks and classifications."""
    Template._render = instrumented_test_render
    study, client = Study.objects.get(pk=study_id), Client(SERVER_NAME="localhost")
    client.force_login(study.user, backend="django.contrib.auth.backends.ModelBackend")
    tabs = "studies:summary studies:factors studies:trust studies:dashboard studies:tree studies:rules"
    pages = [
        reverse("studies:list", args=[study.programme_id]),
        *(reverse(tab, args=[study_id]) for tab in tabs.split()),
    ]
    scene_url, form_url = reverse("studies:scene", args=[study_id]), reverse("studies:classify", args=[study_id])
    requests = []
    for row in range(request_count):
        form_data = client.get(reverse("students:record", args=[study_id, "past", row])).context["form"].data
        node = random.Random(row).randrange(study.headline.leaf_count)
        requests += [
            (pages[row % len(pages)], None),
            (f"{scene_url}?node={node}&open=0&action=expand", None),
            (form_url, dict(form_data)),
        ]
    return requests


def simulate_user(base_url, session_key, requests, deadline, seed):
    """Send random `requests` 1 to 3 s apart until `deadline`, and return their durations. Raise on an HTTP error."""
    generator, durations = random.Random(seed), []
    headers = {
        "Cookie": f"sessionid={session_key}; csrftoken={CSRF_TOKEN}",
        "X-CSRFToken": CSRF_TOKEN,
        "Accept-Language": "es",
    }
    while time.sleep(generator.uniform(1, 3)) or time.monotonic() < deadline:
        path, form_data = generator.choice(requests)
        post_arguments = (
            {"data": urlencode(form_data).encode(), "headers": headers | {"HX-Request": "true"}} if form_data else {}
        )
        start = time.perf_counter()
        with urllib.request.urlopen(
            urllib.request.Request(base_url + path, **{"headers": headers} | post_arguments)
        ) as response:
            assert response.url == base_url + path
            response.read()
        durations.append(time.perf_counter() - start)
    return durations
