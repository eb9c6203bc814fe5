import re

import pytest
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import translation

from retention.core.colours import CLASS_PALETTE
from retention.core.formatting import format_number, format_percent
from retention.core.forms import NumberField


def test_numbers_are_formatted_for_the_active_locale():
    assert [format_number(value) for value in (76875, 2015, 0.1 + 0.2)] == ["76,875", "2015", "0.3"]
    assert format_percent(0.612) == "61%"
    with translation.override("es"):
        assert [format_number(12345.5), format_percent(0.612, 1)] == ["12\u00a0345,5", "61,2\u00a0%"]


@pytest.mark.parametrize("language", ["es", "en"])
def test_a_field_takes_either_decimal_mark(language):
    with translation.override(language):
        assert [NumberField().clean(text) for text in ("7,5", " 7.5 ", "−2")] == [7.5, 7.5, -2]
        for text in ("1.234,5", "nan", "siete"):
            with pytest.raises(ValidationError):
                NumberField().clean(text)


def test_pages_use_the_class_colours_of_charts_and_reports():
    stylesheet = (settings.ASSETS_DIR / "static/css/tokens.css").read_text()
    assert re.findall(r"--class: (#\w+)", stylesheet) == CLASS_PALETTE
