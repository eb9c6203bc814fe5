import logging
import traceback
from typing import Any


class RedactingFormatter(logging.Formatter):
    """Logs an exception's traceback and type but omits its message, which may contain student data."""

    def formatException(self, exc_info: Any) -> str:
        exception_type, _, trace = exc_info
        return "".join(traceback.format_tb(trace)) + getattr(exception_type, "__name__", "")
