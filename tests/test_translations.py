"""Every user-visible string has a Spanish translation."""

import ast
import re
import shutil
import subprocess
import sys

import polib
import pytest

from retention.core.messages import load_message_templates
from tests.installation import ROOT

CATALOGUE_PATHS = sorted(ROOT.glob("retention/*/locale/es/LC_MESSAGES/django.po"))
PLACEHOLDER_PATTERN = re.compile(r"%\(\w+\)s")


def get_translations(catalogue):
    return {(entry.msgctxt, entry.msgid): entry.msgstr or entry.msgstr_plural for entry in catalogue}


@pytest.mark.parametrize("path", CATALOGUE_PATHS, ids=lambda path: path.parts[-5])
def test_a_catalogue_is_complete_and_compiled(path):
    catalogue = polib.pofile(path)
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    assert get_translations(polib.mofile(path.with_suffix(".mo"))) == get_translations(catalogue)
    for entry in catalogue:
        english, spanish = (
            (entry.msgid_plural, entry.msgstr_plural[1]) if entry.msgid_plural else (entry.msgid, entry.msgstr)
        )
        assert set(PLACEHOLDER_PATTERN.findall(spanish)) == set(PLACEHOLDER_PATTERN.findall(english)), english


def test_apps_that_share_a_msgid_have_the_same_translation():
    """Django merges the catalogues, so one translation would silently replace the other."""
    first_translations, conflicts = {}, []
    for path in CATALOGUE_PATHS:
        for key, spanish in get_translations(polib.pofile(path)).items():
            if first_translations.setdefault(key, spanish) != spanish:
                conflicts.append((path.parts[-5], key, first_translations[key], spanish))
    assert conflicts == []


@pytest.mark.skipif(not shutil.which("xgettext"), reason="gettext is not installed")
def test_every_marked_string_is_in_its_catalogue(tmp_path):
    for directory in ("engine", "retention", "templates", "static"):
        shutil.copytree(ROOT / directory, tmp_path / directory, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run([sys.executable, "-m", "retention", "makemessages"], cwd=tmp_path, check=True)
    extracted_catalogues = [polib.pofile(path) for path in tmp_path.glob("retention/*/locale/es/LC_MESSAGES/django.po")]
    assert len(extracted_catalogues) >= len(CATALOGUE_PATHS)
    assert [entry.msgid for catalogue in extracted_catalogues for entry in catalogue.untranslated_entries()] == []


def test_templates_hold_no_unmarked_words():
    ignored_pattern = r"{% block (?:width|body_attributes) %}.*?endblock %}|{% blocktranslate.*?endblocktranslate %}"
    ignored_pattern += r"|{%.*?%}|{{.*?}}|{#.*?#}|<(code|pre)\b.*?</\1>|&\w+;"
    unmarked_words = {}
    for path in (ROOT / "templates").rglob("*.html"):
        markup = re.sub(ignored_pattern, "", path.read_text("utf-8"), flags=re.DOTALL)
        attribute_texts = re.findall(r'\s(?:aria-label|alt|title|placeholder)="([^"]*)"', markup)
        text = " ".join([re.sub(r"<[^>]*>", " ", markup), *attribute_texts])
        # Names and abbreviations such as PDF and AUC are the same in both languages.
        if words := set(re.findall(r"\b[A-Za-z][a-z]{2,}\b", text)) - {"Retention", "Excel", "xlsx"}:
            unmarked_words[path.name] = words
    assert unmarked_words == {}


def test_every_message_code_has_a_template():
    codes = {
        node.args[0].value
        for path in [*(ROOT / "engine").rglob("*.py"), *(ROOT / "retention").rglob("*.py")]
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", "") in ("build_message", "Message", "InputError")
        and node.args
        and isinstance(node.args[0], ast.Constant)
    }
    assert codes
    assert codes - set(load_message_templates()) == set()
