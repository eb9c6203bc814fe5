"""`retention reset-password`: print a one-time link that sets an account's password."""

import argparse

from django.conf import settings

from engine.messages import InputError
from retention.accounts.models import User
from retention.accounts.selectors import build_password_reset_path
from retention.core.database import migrate_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("email")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="the port of `serve`; default: 8000")


def run(arguments: argparse.Namespace) -> None:
    migrate_database()
    user = User.objects.filter(email=arguments.email.lower()).first()
    if user is None:
        raise InputError("accounts.unknown", email=arguments.email)
    print((settings.PUBLIC_URL or f"http://127.0.0.1:{arguments.port}") + build_password_reset_path(user))
