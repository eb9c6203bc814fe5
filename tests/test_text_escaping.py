"""Users' headers, categories and names are escaped in pages, graphs, charts, PDFs, workbooks and HTTP headers."""

import io
import json
import random
import re
from xml.etree import ElementTree

import openpyxl
import pytest
import vl_convert
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from retention.programmes.models import Programme
from tests.comparisons.factories import create_finished_comparison
from tests.crawler import ParsedHtml, crawl_links, is_html_page
from tests.documents.pdf_inspection import extract_pdf_text
from tests.studies.factories import simulate_students

# Unescaped, each is syntax in some output format: an element, attribute, command, formula or header.
SYNTAX_FRAGMENTS = [
    *["<mine>", '"mine="', "'mine='", "</text>", "&lt;", "&", "]]>"],
    *["\\N", "\\", '"];', "{a|b}"],
    *["#panic()", "$x", "*_", "@ref", "//"],
    *["a.b[0]", "datum.x'", "%(x)s", "%", "{{x}}", "{0}", "'--"],
    *["\r\nMine: 1", "\x0b", "\x1b", "ñ→"],
]


def generate_special_texts(seed):
    generator = random.Random(seed)
    while True:
        fragments = generator.sample(SYNTAX_FRAGMENTS, len(SYNTAX_FRAGMENTS))
        for start in range(0, len(fragments), 3):
            letters = "".join(generator.sample("bcdfghjk", 3))
            yield generator.choice("=+-@<\"'") + letters + "".join(fragments[start : start + 3])


def build_special_text_table(texts):
    table = simulate_students(200).drop(columns=["cohort", "noise"])
    table["school"] = table["school"].mask(table["failed"] > 1, "public").mask(table["grade"] > 7, "private")
    table = table.drop(columns="failed")
    for name in ("sex", "school", "outcome"):
        table[name] = table[name].cat.rename_categories([next(texts) for _ in table[name].cat.categories])
    return table.rename(columns={name: next(texts) for name in table.columns[1:]})


def check_page(response):
    markup = ParsedHtml(response.text)
    assert "mine" not in {*markup.tags, *dict(markup.attributes)}
    assert not [name for name, _ in markup.attributes if name == "style" or name.startswith("on")]
    return markup


def check_download(response):
    content, content_type = response.getvalue(), response["Content-Type"]
    if "svg" in content_type:
        assert not [element for element in ElementTree.fromstring(content).iter() if element.tag.endswith("mine")]
    elif "spreadsheet" in content_type:
        cells = [cell for row in openpyxl.load_workbook(io.BytesIO(content)).active for cell in row]
        assert [cell.value for cell in cells if cell.data_type == "f"] == []
    return content_type


@pytest.mark.parametrize("seed", range(2))
def test_user_text_is_escaped_in_every_output(programme_fixture, seed):
    texts, client = generate_special_texts(seed), programme_fixture.create_client("owner")
    table, file_name = build_special_text_table(texts), next(texts).replace("/", "") + ".tsv"
    Programme.objects.update(name=next(texts))

    def upload_table(name, pk, field, frame):
        file = SimpleUploadedFile(file_name, frame.to_csv(sep="\t", index=False).encode())
        assert client.post(reverse(name, args=[pk]), {field: file}).status_code == 302
        programme_fixture.run_jobs()

    upload_table("datasets:upload", programme_fixture.programme.pk, "first", table)
    dataset = programme_fixture.programme.datasets.get()
    form_data = {"outcome": dataset.profiles[-1].name, "name": next(texts), "learner": "c45", "folds": 2}
    assert client.post(reverse("studies:new", args=[dataset.pk]), form_data).status_code == 302
    programme_fixture.run_jobs()
    study = programme_fixture.programme.studies.filter_finished().get()
    upload_table("students:upload", study.pk, "file", table.iloc[:20, :-1])
    create_finished_comparison(programme_fixture, study, ["tan"])

    page_texts, charts, content_types = [], set(), set()
    for url, response in crawl_links(client, programme_fixture.programme.get_absolute_url()):
        assert response.status_code < 400, url
        assert "Mine" not in response
        if is_html_page(response):
            markup = check_page(response)
            page_texts += markup.texts
            charts.update(markup.get_attribute_values("data-chart"))
        elif response.status_code == 200:
            content_types.add(check_download(response))
    assert dataset.profiles[-1].name in "".join(page_texts)
    assert {"svg", "sheet"} <= {
        word for content_type in content_types for word in ("svg", "sheet") if word in content_type
    }
    assert charts
    for chart in charts:
        # Browsers accept control characters in an SVG, but vl-convert does not.
        svg = vl_convert.vegalite_to_svg(json.loads(re.sub(r"\\u00[01].", " ", chart)))
        assert "undefined" not in "".join(ElementTree.fromstring(svg).itertext())

    pdf_url = client.post(reverse("reports:study", args=[study.pk]), {"language": "en"}).url
    programme_fixture.run_jobs()
    report_text = extract_pdf_text(client.get(f"{pdf_url}download/").getvalue())
    assert all(fragment in report_text.replace(" ", "") for fragment in dataset.profiles[-1].name.split())
