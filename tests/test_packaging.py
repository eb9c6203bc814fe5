"""Install the product as its users do, outside the checkout, and use it."""

import os
import re
import shutil
import subprocess
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.browser_session import BrowserSession
from tests.documents.pdf_inspection import extract_pdf_text
from tests.installation import ROOT, Installation, wait_until
from tests.shared_data import SHARED_DIRECTORY, needs_shared
from tests.studies.factories import simulate_students

UV_PATH = shutil.which("uv")
pytestmark = [pytest.mark.packaged, pytest.mark.skipif(not UV_PATH, reason="uv is not on PATH")]


def build_wheel(directory):
    subprocess.run([UV_PATH, "build", "--quiet", "--out-dir", directory, ROOT], check=True)
    return next(directory.glob("*.whl"))


def get_git_url(directory):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(
    ("get_requirement", "python_version"), [(build_wheel, "3.14"), (get_git_url, "3.14"), (build_wheel, "3.15")]
)
def test_an_installed_copy_serves_spanish_pages_and_writes_a_pdf(tmp_path, get_requirement, python_version):
    bin_directory = tmp_path / "environment" / "bin"
    subprocess.run(
        [UV_PATH, "venv", "--quiet", "--no-project", "--python", python_version, bin_directory.parent], check=True
    )
    install_command = [
        UV_PATH,
        "pip",
        "install",
        "--quiet",
        "--python",
        bin_directory / "python",
        get_requirement(tmp_path),
    ]
    subprocess.run(install_command, cwd=tmp_path, check=True)
    simulate_students().to_csv(tmp_path / "students.tsv", sep="\t", index=False)

    with Installation(tmp_path, PATH=str(bin_directory)) as installation:
        installation.base_command, installation.working_directory = [bin_directory / "retention"], tmp_path
        process = installation.run_command(
            "study", "students.tsv", "--outcome=outcome", "--language=es", "--pdf=report.pdf"
        )
        assert process.returncode == 0, process.stderr
        assert "240 estudiantes" in extract_pdf_text((tmp_path / "report.pdf").read_bytes())

        installation.start_server()
        page = urllib.request.urlopen(installation.first_account_link).read().decode()
        assert "Crear" in page
        for asset in re.findall(r'"(/static/[^"]+)"', page):
            assert urllib.request.urlopen(installation.base_url + asset).read()


class ReadmeInstallation(Installation):
    """Runs the README's first command in a fresh clone, with an empty home directory and Python 3.15 as `python`."""

    def start_server(self):
        clone_directory, home_directory, tools_directory = (
            self.directory / name for name in ("clone", "home", "tools")
        )
        home_directory.mkdir()
        subprocess.run(["git", "clone", "--quiet", ROOT, clone_directory], check=True)
        subprocess.run(
            [UV_PATH, "venv", "--quiet", "--no-project", "--seed", "--python", "3.15", tools_directory], check=True
        )
        excluded_prefixes = ("RETENTION_", "XDG_", "VIRTUAL_ENV", "PYTHONPATH", "DJANGO_", "DATABASE_URL", "REDIS_URL")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)}
        inherited_path = [path for path in os.get_exec_path() if not path.startswith(str(ROOT))]
        environment |= {
            "HOME": str(home_directory),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join([str(tools_directory / "bin"), *inherited_path]),
        }
        command = re.search(r"^\$ (.*)", (clone_directory / "README.md").read_text("utf-8"), re.MULTILINE)[1]
        with (self.directory / "log.txt").open("w") as log_file:
            options = {"stdout": log_file, "stderr": log_file, "start_new_session": True}
            server = subprocess.Popen(["bash", "-c", command], cwd=clone_directory, env=environment, **options)
        self.processes.append(server)
        wait_until(lambda: "running at" in self.log or server.poll() is not None, 900)
        assert server.poll() is None, self.log
        self.base_url = re.search(r"running at (\S+)", self.log)[1]


@needs_shared
def test_the_readme_command_takes_real_data_from_upload_to_report(browser, tmp_path):
    with ReadmeInstallation(tmp_path) as installation:
        installation.start_server()
        browser_session = BrowserSession.from_installation(browser, installation)
        browser_session.sign_in()
        browser_session.create_programme()
        page = browser_session.page
        page.get_by_role("link", name="Upload a table").click()
        page.set_input_files("[name=first]", SHARED_DIRECTORY / "data/dropout/data.csv")
        page.get_by_role("button", name="Upload and preview").click()
        page.locator("a[href$='/new-study/']").first.click()
        expect(page.get_by_label("Outcome", exact=True)).to_have_value("Target")
        page.get_by_role("button", name="Build the tree").click()
        expect(page.get_by_text("Of the 4424 students studied")).to_be_visible()

        page.get_by_role("link", name="Tree", exact=True).click()
        page.click("#node-1")
        expect(page.locator(".group-path")).to_contain_text("Students for whom")

        page.locator("a[href$='/classify/']").first.click()
        page.get_by_label("Curricular units 2nd sem (approved)", exact=True).fill("0")
        expect(page.locator("[data-answer]")).to_contain_text("Dropout")

        page.get_by_role("link", name="Report", exact=True).click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the PDF").click()
        assert "4424 students" in extract_pdf_text(download.value.path().read_bytes())
        assert not browser_session.page_errors
