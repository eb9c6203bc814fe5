import pytest

from retention.core.caching import BoundedCache


def test_the_least_recently_used_entry_is_evicted():
    cache = BoundedCache(max_size=2)
    for key in "abac":
        cache.get_or_compute(key, lambda: "first")
    assert [cache.get_or_compute(key, lambda: "second") for key in "acb"] == ["first", "first", "second"]


def test_none_is_cached_and_an_exception_is_not():
    cache = BoundedCache()
    with pytest.raises(ZeroDivisionError):
        cache.get_or_compute("key", lambda: 1 / 0)
    assert cache.get_or_compute("key", lambda: None) is None
    assert cache.get_or_compute("key", lambda: 1) is None


def test_compute_can_use_the_same_cache():
    cache = BoundedCache()
    assert cache.get_or_compute("outer", lambda: cache.get_or_compute("inner", lambda: 1) + 1) == 2
