"""Messages, input errors and progress callbacks.

The engine reports codes with parameters, which the application formats in the user's language.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from typing import Annotated, Any

from pydantic import Field, PlainSerializer


def _encode_parameter(value: Any) -> Any:
    """Encode nested messages, which pydantic would write under their field names instead of their keys."""
    if isinstance(value, Message):
        return {"code": value.code, "params": _encode_parameter(value.params)}
    if isinstance(value, dict):
        return {key: _encode_parameter(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode_parameter(item) for item in value]
    if is_dataclass(value):
        raise TypeError(f"A message parameter must be a JSON value or a Message, not a {type(value).__name__}.")
    return value


@dataclass(frozen=True)
class Message:
    """A message that has not been translated yet.

    `code` is a stable key such as "tables.no_rows". `params` holds JSON values and nested messages, and its keys are
    stored.
    """

    code: Annotated[str, Field(alias="code")]
    params: Annotated[dict[str, Any], Field(alias="params"), PlainSerializer(_encode_parameter)] = field(
        default_factory=dict
    )

    def __str__(self) -> str:
        details = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        return f"{self.code} ({details})" if details else self.code


def build_message(code: str, /, **params: Any) -> Message:
    return Message(code, params)


class InputError(ValueError):
    """An error that the user can correct in a file, a selection or a setting.

    Parameters
    ----------
    code : str
        The stable message code, such as "tables.no_rows".
    **params
        The message's parameters, as JSON values or nested messages.

    Attributes
    ----------
    message : Message
        The `code` and `params`.
    """

    def __init__(self, code: str, /, **params: Any) -> None:
        super().__init__(code)
        self.message = Message(code, params)

    def __str__(self) -> str:
        return str(self.message)


# Long-running calls report (fraction complete from 0 to 1, log message or None) about once a second.
# The callback raises to cancel the call, so callers must let its exceptions propagate.
type ProgressCallback = Callable[[float, Message | None], None]


def discard_progress(fraction: float, log_message: Message | None) -> None:
    """Ignore a progress report. This is the default `ProgressCallback`."""
