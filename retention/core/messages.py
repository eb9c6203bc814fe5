"""Format a `Message` in the active language, using the `MESSAGES` of each app's `messages` module."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.utils.translation import gettext, gettext_lazy

from engine.messages import Message
from retention.core.formatting import format_number

MAX_LISTED_ITEM_COUNT = 8

MESSAGES = {
    "core.text": "%(text)s",
    "core.port_unavailable": gettext_lazy("Port %(port)s cannot be used (%(reason)s); choose another with --port."),
    "core.no_database": gettext_lazy("The database cannot be opened (%(reason)s); check DATABASE_URL or --data-dir."),
    "core.no_graphviz": gettext_lazy(
        "Trees cannot be drawn, because Graphviz does not load. Install it (on Debian or Ubuntu: "
        "sudo apt-get install graphviz; elsewhere, from graphviz.org) and start Retention again."
    ),
    "core.not_a_backup": gettext_lazy("%(file)s is not a complete backup; use a file that `retention backup` wrote."),
    "core.newer_backup": gettext_lazy("%(file)s comes from a later release; upgrade this installation first."),
    "core.newer_format": gettext_lazy(
        "This data was saved by a later release (format %(format)s); upgrade this installation."
    ),
    "core.unknown_key": gettext_lazy(
        "The stored data has a key that this release does not know (“%(key)s”); upgrade this installation."
    ),
    "core.invalid_document": gettext_lazy(
        "The stored data has a missing or invalid value at “%(key)s”; upgrade this installation or restore a backup."
    ),
    "core.not_empty": gettext_lazy("This installation already holds data; restore into a new data folder or database."),
    "core.nothing_stored": gettext_lazy("This installation holds no data; check DATABASE_URL or --data-dir."),
}


@cache
def load_message_templates() -> dict[str, Any]:
    """Return the message templates of all apps by message code. Each is a format string or a function."""
    module_names = (f"retention.{app}.messages" for app in settings.OWN_APPS)
    return {
        code: template
        for module_name in module_names
        if find_spec(module_name)
        for code, template in import_module(module_name).MESSAGES.items()
    }


def format_message(message: Message | Mapping[str, Any]) -> str:
    """Return the text of `message`, a `Message` or its JSON, in the active language.

    A string template has `%(name)s` placeholders and receives each parameter through `format_parameter`. A function
    template receives the unformatted parameters as keyword arguments.
    """
    if not isinstance(message, Message):
        message = Message(message["code"], message.get("params", {}))
    template = load_message_templates()[message.code]
    if callable(template):
        return str(template(**message.params))
    return str(template) % {name: format_parameter(value) for name, value in message.params.items()}


def format_parameter(value: Any) -> str:
    """Format a message parameter: a nested message, a list, a number, None or a string."""
    if isinstance(value, Message) or (isinstance(value, Mapping) and "code" in value):
        return format_message(value)
    if isinstance(value, list | tuple):
        return format_list([format_parameter(item) for item in value])
    if value is None or isinstance(value, int | float):
        return format_number(value)
    return str(value)


def format_list(items: list[str]) -> str:
    """Join `items` as "a, b and c". Items after the first `MAX_LISTED_ITEM_COUNT` are replaced by their count."""
    if len(items) > MAX_LISTED_ITEM_COUNT:
        remainder_text = gettext("%(count)s more") % {"count": format_number(len(items) - MAX_LISTED_ITEM_COUNT)}
        items = [*items[:MAX_LISTED_ITEM_COUNT], remainder_text]
    return join_items(items, gettext("%(items)s and %(last)s"))


def join_items(items: list[str], template: str) -> str:
    """Join all `items` with commas, attaching the last by `template`, which has `%(items)s` and `%(last)s`."""
    if len(items) < 2:
        return "".join(items)
    return template % {"items": ", ".join(items[:-1]), "last": items[-1]}
