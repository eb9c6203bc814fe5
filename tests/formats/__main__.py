"""Rewrites the snapshots. A removed or changed line needs a migration of the data that users have stored."""

import os
from importlib import import_module

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
schemas = import_module("tests.formats.schemas")
schemas.SCHEMA_SNAPSHOT.write_text("\n".join([*schemas.describe_schemas(), ""]), encoding="utf-8")
schemas.MESSAGE_SNAPSHOT.write_text("\n".join([*schemas.describe_messages(), ""]), encoding="utf-8")
