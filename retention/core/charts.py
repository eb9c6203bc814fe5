"""The Vega-Lite theme that pages and PDFs share, and the script that renders charts in the browser."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

import platformdirs
import vl_convert

from retention.core import colours
from retention.core.formatting import NO_BREAK_SPACE, is_spanish

type ChartSpec = dict[str, Any]

_bundle_lock = Lock()


def apply_chart_theme(spec: ChartSpec) -> ChartSpec:
    """Return `spec` with the theme and the active language's number format. Keys of its own `config` win."""
    text_style = {
        "labelColor": colours.TEXT_COLOUR,
        "titleColor": colours.MUTED_TEXT_COLOUR,
        "labelFontSize": 12,
        "titleFontSize": 12,
    }
    line_style = dict.fromkeys(["gridColor", "domainColor", "tickColor"], colours.GRID_COLOUR)
    config = {
        "font": "Liberation Sans, Arial, sans-serif",
        "background": "white",
        "view": {"stroke": None},
        "mark": {"color": colours.ACCENT_COLOUR},
        "range": {"category": colours.CLASS_PALETTE},
        "axis": text_style | line_style,
        "legend": text_style | {"orient": "top", "labelLimit": 260},
        "header": text_style,
    }
    if is_spanish():
        number_symbols = {"decimal": ",", "thousands": NO_BREAK_SPACE, "percent": f"{NO_BREAK_SPACE}%"}
        config["locale"] = {"number": number_symbols | {"grouping": [3], "currency": ["", ""]}}
    return spec | {"config": config | spec.get("config", {})}


@cache
def compute_chart_bundle_version() -> str:
    """Return a hash of vl-convert's version, which identifies the bundle in its file name and URL."""
    return hashlib.sha256(version("vl-convert-python").encode()).hexdigest()[:12]


def ensure_chart_bundle() -> Path:
    """Return the path of a script with Vega, Vega-Lite and Vega-Embed, writing it to the cache on first use.

    The script comes from vl-convert, which also renders the charts in PDFs.
    """
    cache_directory = platformdirs.user_cache_path("retention", appauthor=False, ensure_exists=True)
    path = cache_directory / f"{compute_chart_bundle_version()}.js"
    with _bundle_lock:
        if not path.exists():
            temporary_path = path.with_suffix(f".{os.getpid()}")
            temporary_path.write_text(vl_convert.javascript_bundle(), encoding="utf-8")  # type: ignore[call-arg]
            temporary_path.replace(path)
    return path
