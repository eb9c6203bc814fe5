from django.apps import AppConfig


class JobTestsConfig(AppConfig):
    name = "tests.jobs"
    # The default label, "jobs", belongs to `retention.jobs`.
    label = "job_tests"
