"""Read the settings that come from the environment and from the data directory."""

import os
import secrets
from pathlib import Path
from typing import Any

from environ import Env

SMTP_TIMEOUT_SECONDS = 10


def get_variable(name: str) -> str:
    """Return the environment variable `name` verbatim, or an empty string if it is unset.

    `environ.Env` is not used here, because it resolves a value that starts with `$` as another variable's name.
    """
    return os.environ.get(name, "")


def parse_mailer_url(url: str) -> dict[str, Any]:
    """Convert an `EMAIL_URL` value to an entry of Django's `MAILERS` setting."""
    config = Env.email_url_config(url)
    options_by_backend = {
        Env.EMAIL_SCHEMES["smtp"]: {
            "host": config["EMAIL_HOST"],
            "port": config["EMAIL_PORT"],
            "username": config["EMAIL_HOST_USER"],
            "password": config["EMAIL_HOST_PASSWORD"],
            "use_tls": bool(config.get("EMAIL_USE_TLS")),
            "use_ssl": bool(config.get("EMAIL_USE_SSL")),
            "timeout": SMTP_TIMEOUT_SECONDS,
        },
        Env.EMAIL_SCHEMES["filemail"]: {"file_path": config["EMAIL_FILE_PATH"]},
    }
    return {"BACKEND": config["EMAIL_BACKEND"], "OPTIONS": options_by_backend.get(config["EMAIL_BACKEND"], {})}


def load_secret_key(data_directory: Path) -> str:
    """Return the secret key in `data_directory`. On first use, generate it in a file that only its owner can read."""
    path = data_directory / "secret-key"
    if not path.exists() or not path.read_text():
        data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(50))
    return path.read_text()
