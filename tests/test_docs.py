"""Runs the manual's `sh` and `python` blocks in order, in a directory that contains the simulated exports."""

import os
import re
import shlex
import subprocess
import sys
from unittest import mock

import pytest

from engine.simulation.exports import write_simulated_files
from retention.cli import COMMANDS, main
from tests.installation import ROOT

MANUAL_PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def extract_code_blocks(page, *languages):
    code_blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in code_blocks if language in languages]


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    if program == "python":
        subprocess.run([sys.executable, *arguments], env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
        return
    assert program == "retention"
    with mock.patch("sys.argv", [program, *arguments]), mock.patch.dict(os.environ):
        main()


@pytest.mark.parametrize(
    "page", [page for page in MANUAL_PAGES if extract_code_blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    write_simulated_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in extract_code_blocks(page, "sh", "python"):
        if language == "python":
            exec(code, namespace)
        else:
            for line in filter(str.strip, code.replace("\\\n", "").splitlines()):
                run_command(line)


@pytest.mark.parametrize("page", MANUAL_PAGES, ids=lambda page: page.name)
def test_link_targets_and_commands_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", text):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    documented_commands = set(re.findall(r"(?:^|[`$] ?)retention ([a-z-]+)", text, re.MULTILINE))
    assert documented_commands <= {*COMMANDS, "check", "--help", "makemessages"}
