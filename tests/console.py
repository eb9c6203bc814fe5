"""The process inside an installation under test that serves `Installation.evaluate_expression`."""

import json
import sys
from importlib import import_module

from django.apps import apps
from django.db import connection


def evaluate_stdin_lines():
    """Evaluate each line of stdin and print its value as JSON. The models and `module(name)` are in scope."""
    namespace = {model.__name__: model for model in apps.get_models()} | {"module": import_module}
    for line in sys.stdin:
        print(json.dumps(eval(line, namespace), default=str), flush=True)
        connection.close()
