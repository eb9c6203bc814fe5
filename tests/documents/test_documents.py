import pytest
from django.utils import translation
from django.utils.translation import gettext

from engine.messages import build_message
from retention.documents.blocks import (
    BulletListBlock,
    ChartBlock,
    DefinitionListBlock,
    HeadingBlock,
    ParagraphBlock,
    PdfDocument,
    StatisticsBlock,
    SvgBlock,
    TableBlock,
)
from retention.documents.rendering import render_pdf
from retention.documents.services import start_pdf, write_pdf
from retention.jobs.registry import register_task
from retention.jobs.services import delete_with_dependents
from tests.documents.pdf_inspection import extract_pdf_pages, extract_pdf_text, find_min_font_size

MARKUP = '#panic("x") *b* $x$ <a> @b \\ & "c"'


def build_bar_chart_spec(label, **spec):
    encoding = {"y": {"field": "name"}, "x": {"field": "size", "type": "quantitative"}}
    return {"data": {"values": [{"name": label, "size": 3}]}, "mark": "bar", "encoding": encoding} | spec


def build_svg_block(width, font_size):
    text = f'<text x="5" y="30" font-size="{font_size}" font-family="Liberation Sans">picture</text>'
    return SvgBlock(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 50">{text}</svg>')


@register_task("tests.write_greeting", keys=["pk", "name"])
def write_greeting(job_context, download_id, name):
    write_pdf(job_context, download_id, lambda: PdfDocument(name, "", [HeadingBlock(gettext("Go back"))]))


def test_a_document_has_contents_and_numbered_pages_in_the_readers_language():
    with translation.override("es"):
        pages = extract_pdf_pages(
            render_pdf(PdfDocument("Title", "", [HeadingBlock("One"), HeadingBlock("Two", starts_new_page=True)]))
        )
    assert "Contenido" in pages[0]
    assert pages[0].replace(" .", "").count("Two 3") == 1
    assert [f"Página {page_number} de 3" in page for page_number, page in enumerate(pages, 1)] == [True] * 3


def test_markup_is_printed_literally_in_every_block():
    blocks = [
        ParagraphBlock(MARKUP),
        BulletListBlock([MARKUP]),
        StatisticsBlock([("1", MARKUP)]),
        DefinitionListBlock([("term", MARKUP)]),
        TableBlock(["a", "b"], [[MARKUP, "1"]]),
        ChartBlock(build_bar_chart_spec(MARKUP + "\x01", width="container", config={"axis": {"labelLimit": 0}})),
    ]
    assert extract_pdf_text(render_pdf(PdfDocument("Title", "", blocks))).count(MARKUP) == len(blocks)


@pytest.mark.parametrize(
    "figure", [ChartBlock(build_bar_chart_spec("a", width=2000)), build_svg_block(3000, 10), build_svg_block(100, 4)]
)
def test_a_figure_too_large_for_the_page_or_with_tiny_text_still_prints_at_seven_points(figure):
    assert find_min_font_size(render_pdf(PdfDocument("Title", "", [figure]))) == pytest.approx(7.05, abs=0.04)


def test_a_wide_table_is_split_and_repeats_its_text_columns():
    table = TableBlock(
        ["name", *(f"h{index}" for index in range(20))], [["first", *(f"v{index}" for index in range(20))]]
    )
    text = extract_pdf_text(render_pdf(PdfDocument("Title", "", [table])))
    assert text.count("first") == 3
    assert all(f"v{index}" in text for index in range(20))


def test_a_pdf_is_written_by_a_job_downloaded_and_deleted_with_its_owner(programme_fixture, run_jobs):
    title = build_message("core.text", text="Report")
    owner = programme_fixture.programme.memberships.get(user=programme_fixture.analyst)
    options = {"arguments": {"name": "Hola"}, "filename": "a/b", "language": "es"}
    pdf = start_pdf(
        programme_fixture.programme, programme_fixture.viewer, owner=owner, title=title, task=write_greeting, **options
    )
    client, download_url = programme_fixture.create_client("viewer"), pdf.get_absolute_url() + "download/"
    assert client.get(download_url).url == pdf.get_absolute_url()
    run_jobs()
    response = client.get(download_url)
    assert response["Content-Disposition"] == 'attachment; filename="a-b.pdf"'
    assert "Volver" in extract_pdf_text(response.getvalue())
    delete_with_dependents(programme_fixture.programme, owner)
    assert client.get(download_url).status_code == 404
    assert not programme_fixture.programme.files.exists()
