"""The application's settings, overridden so that tests never use the user's data directory."""

import os

os.environ["SECRET_KEY"] = "only for tests"
for name in ("RETENTION_URL", "EMAIL_URL"):
    os.environ.pop(name, None)

from retention.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# `run_jobs` works inside the test's transaction, which a second thread could not see.
JOB_HEARTBEAT_INTERVAL_SECONDS = 3600
REDIS_URL = ""
