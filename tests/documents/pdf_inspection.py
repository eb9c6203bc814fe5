"""Extract the text and font sizes of a PDF, including those inside its figures."""

import io

from pypdf import PdfReader
from pypdf.generic import ContentStream


def extract_pdf_pages(pdf_bytes, max_page_count=None):
    pages = PdfReader(io.BytesIO(pdf_bytes)).pages[:max_page_count]
    return [" ".join(page.extract_text().replace("\u200b", "").split()) for page in pages]


def extract_pdf_text(pdf_bytes, max_page_count=None):
    """Return the text of the first `max_page_count` pages, or of all pages. Extraction is slow."""
    return " ".join(extract_pdf_pages(pdf_bytes, max_page_count))


def find_min_font_size(pdf_bytes):
    """Return the smallest printed font size in points, with all enclosing transformations applied."""
    reader = PdfReader(io.BytesIO(pdf_bytes))
    return min(
        size for page in reader.pages for size in _iter_font_sizes(reader, page.get_contents(), page["/Resources"], 1)
    )


def _iter_font_sizes(reader, content, resources, scale):
    scale_stack, font_size, text_scale = [], 0, 1
    for operands, operator in ContentStream(content, reader).operations:
        if operator == b"q":
            scale_stack.append(scale)
        elif operator == b"Q":
            scale = scale_stack.pop()
        elif operator == b"cm":
            scale *= _compute_scale_factor(operands)
        elif operator == b"Tm":
            text_scale = _compute_scale_factor(operands)
        elif operator == b"Tf":
            font_size = float(operands[1])
        elif operator in (b"Tj", b"TJ"):
            yield font_size * text_scale * scale
        elif operator == b"Do" and (form := resources["/XObject"][operands[0]])["/Subtype"] == "/Form":
            form_scale = scale * _compute_scale_factor(form.get("/Matrix", [1, 0, 0, 1]))
            yield from _iter_font_sizes(reader, form, form["/Resources"], form_scale)


def _compute_scale_factor(matrix):
    a, b, c, d = map(float, matrix[:4])
    return abs(a * d - b * c) ** 0.5
