"""A link crawler, with which a test also covers pages that are added later."""

from collections import Counter
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from django.urls import resolve


class ParsedHtml(HTMLParser):
    """The tag names, (name, value) attribute pairs and text nodes of an HTML `source`, as flat lists."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)

    def get_attribute_values(self, *names):
        return [value for name, value in self.attributes if name in names and value]


def crawl_links(client, start_url, max_visits_per_view=1):
    """Yield (URL, response) pairs, at most `max_visits_per_view` for each view and set of query parameter names."""
    pending_urls, discovered_urls, visit_counts = [start_url], {start_url}, Counter()
    while pending_urls:
        url = pending_urls.pop(0)
        url_parts = urlsplit(url)
        view_key = (resolve(url_parts.path).view_name, *sorted(parse_qs(url_parts.query, keep_blank_values=True)))
        visit_counts[view_key] += 1
        if visit_counts[view_key] > max_visits_per_view:
            continue
        response = client.get(url)
        yield url, response
        for link in _extract_links(response):
            link_url = urljoin(url, link).partition("#")[0]
            if link_url not in discovered_urls and not link_url.startswith("/static/"):
                discovered_urls.add(link_url)
                pending_urls.append(link_url)


def is_html_page(response):
    return response.status_code == 200 and response["Content-Type"].startswith("text/html")


def _extract_links(response):
    if response.status_code == 302:
        return [response.url]
    return ParsedHtml(response.text).get_attribute_values("href", "hx-get") if is_html_page(response) else []
