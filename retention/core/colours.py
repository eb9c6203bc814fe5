"""The colours of charts, graphs and PDFs."""

from collections.abc import Sized

# Colour-blind safe: Okabe and Ito's palette, then Paul Tol's. The first colour is for the positive class.
# static/css/tokens.css repeats these as .class-0 to .class-11.
CLASS_PALETTE = [
    "#d55e00",
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#332288",
    "#999933",
    "#882255",
    "#44aa99",
    "#ddcc77",
    "#555555",
]
TEXT_COLOUR = "#1c2733"
MUTED_TEXT_COLOUR = "#566373"
GRID_COLOUR = "#dce2e9"
OUTLINE_COLOUR = "#8b97a5"
ACCENT_COLOUR = "#17507d"


def get_class_colours(classes: Sized) -> list[str]:
    """Return a colour for each of `classes`, repeating `CLASS_PALETTE` if necessary."""
    return [CLASS_PALETTE[index % len(CLASS_PALETTE)] for index in range(len(classes))]
