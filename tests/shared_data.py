"""The directory next to the checkout with real data and reference implementations, which are never committed."""

from pathlib import Path

import pytest

SHARED_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(not SHARED_DIRECTORY.is_dir(), reason="../shared is absent")
