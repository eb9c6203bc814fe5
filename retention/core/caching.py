"""An in-process cache of bounded size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any


class BoundedCache:
    """A thread-safe cache that evicts the least recently used entry beyond `max_size` entries."""

    def __init__(self, max_size: int = 128) -> None:
        self._max_size = max_size
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = Lock()

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value for `key`, calling `compute` if there is none. Concurrent callers get the same value."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        # Outside the lock, because `compute` may be slow or use this cache.
        value = compute()
        with self._lock:
            value = self._values.setdefault(key, value)
            if len(self._values) > self._max_size:
                self._values.popitem(last=False)
            return value
