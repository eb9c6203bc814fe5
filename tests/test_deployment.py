import re
import secrets
import socket
import subprocess
import sys
import urllib.request

import pytest
import yaml
from django.core import mail
from django.core.management import call_command

from engine.messages import InputError
from retention.cli.serve import create_server, get_server_url
from retention.environment import parse_mailer_url
from tests.installation import ROOT, Installation
from tests.studies.factories import simulate_students

SLOW_IMPORT_MODULES = {"pandas", "numpy", "numba", "sklearn", "scipy", "pyarrow", "typst", "vl_convert", "pygraphviz"}


def test_the_deployment_check_passes_with_an_https_url(tmp_path):
    installation = Installation(
        tmp_path, RETENTION_URL="https://retention.example.org", SECRET_KEY=secrets.token_urlsafe(50)
    )
    process = installation.run_command("check", "--deploy", "--fail-level=WARNING")
    assert process.returncode == 0, process.stderr


def test_the_first_start_creates_a_secret_key_readable_only_by_its_owner(tmp_path):
    with Installation(tmp_path) as installation:
        assert installation.evaluate_expression("module('django.conf').settings.DEBUG") is False
        assert installation.evaluate_expression("module('django.urls').reverse('programmes:list')") == "/"
    secret_path = tmp_path / "data" / "secret-key"
    assert len(secret_path.read_text()) >= 50
    assert secret_path.stat().st_mode & 0o077 == 0


def test_help_imports_no_heavy_library(tmp_path):
    process = Installation(tmp_path, PYTHONPROFILEIMPORTTIME="1").run_command("--help")
    imported_packages = set(re.findall(r"\| +(\w+)", process.stderr))
    assert "retention" in imported_packages
    assert not imported_packages & SLOW_IMPORT_MODULES


def test_the_compose_file_has_no_default_secret_and_publishes_one_port():
    compose_text = (ROOT / "docker-compose.yml").read_text()
    assert set(re.findall(r"\$\{(?:SECRET_KEY|POSTGRES_PASSWORD)(..)", compose_text)) == {":?"}
    assert re.findall(r"ports:\n((?:\s+- .*\n)+)", compose_text) == ["      - ${RETENTION_BIND:-127.0.0.1:8000}:8000\n"]


def load_compose_services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.mark.parametrize("service", ["web", "worker", "long-worker"])
def test_every_documented_setting_reaches_the_containers(service):
    section = (ROOT / "docs/operations.md").read_text("utf-8").split("## Settings")[1].split("\n## ")[0]
    documented_names = set(re.findall(r"`([A-Z_]+)`", " ".join(re.findall(r"^\|([^|]*)", section, re.MULTILINE))))
    settings_source = (ROOT / "retention/settings.py").read_text("utf-8")
    assert documented_names == set(re.findall(r'get_variable\("(\w+)"\)', settings_source))
    environment = load_compose_services()[service]["environment"]
    for name in documented_names - {"RETENTION_DATA_DIR", "DATABASE_URL", "REDIS_URL"}:
        assert environment[name].startswith(f"${{{name}:")


def test_the_image_uses_the_pinned_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert (ROOT / "Dockerfile").read_text().startswith(f"FROM python:{version}-")


def test_settings_are_taken_literally_and_empty_ones_use_the_default(tmp_path):
    empty_variables = {
        name: "" for name in load_compose_services()["web"]["environment"] if name.startswith("RETENTION_")
    }
    installation = Installation(tmp_path, SECRET_KEY="$HOME", **empty_variables)
    code = "from django.conf import settings as s; print(s.SECRET_KEY, s.API_REQUESTS_PER_MINUTE, s.DEBUG)"
    assert installation.run_python(code) == "$HOME 600 False"


def test_the_server_ignores_modules_in_the_working_directory_and_health_checks_ignore_the_proxy(tmp_path):
    for library in ("graphviz", "pygraphviz", "typst", "waitress"):
        (tmp_path / f"{library}.py").write_text("open('imported', 'w').close()")
    with Installation(tmp_path) as installation, socket.socket() as closed_proxy:
        installation.working_directory = tmp_path
        installation.start_server()
        closed_proxy.bind(("127.0.0.1", 0))
        proxy = {"http_proxy": f"http://127.0.0.1:{closed_proxy.getsockname()[1]}"}
        for service in ("web", "worker", "long-worker"):
            *_, script, url = load_compose_services()[service]["healthcheck"]["test"]
            local_url = re.sub(r"http://[^/]+", installation.base_url, url)
            subprocess.run([sys.executable, "-c", script, local_url], env=proxy, check=True)
        assert subprocess.run([sys.executable, "-c", script, f"{local_url}_absent"], check=False).returncode
        assert urllib.request.urlopen(installation.first_account_link).status == 200
        assert str(tmp_path) not in installation.run_python("import sys, retention.celery; print(sys.path)")
    assert not (tmp_path / "imported").exists()


def test_redirected_output_is_utf8_under_a_windows_code_page(tmp_path):
    simulate_students().rename(columns={"outcome": "nota ≥ 7"}).to_csv(tmp_path / "students.csv", index=False)
    installation = Installation(tmp_path, PYTHONIOENCODING="cp1252")
    process = installation.run_command("study", tmp_path / "students.csv", "--outcome", "nota ≥ 7")
    assert process.returncode == 0, process.stderr
    assert "nota ≥ 7" in process.stdout


def test_a_host_with_two_addresses_is_served_on_both(monkeypatch):
    resolve = socket.getaddrinfo

    def resolve_to_two_addresses(host, *arguments):
        return resolve("127.0.0.1", *arguments) + resolve("127.0.0.2", *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_to_two_addresses)
    server = create_server("localhost", 0)
    server.close()
    ports = dict(server.effective_listen)
    assert set(ports) == {"127.0.0.1", "127.0.0.2"}
    assert get_server_url(server) == f"http://127.0.0.1:{ports['127.0.0.1']}"


def test_an_unknown_host_is_refused_by_name(monkeypatch):
    def fail_lookup(*arguments):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    with pytest.raises(InputError, match="locahost"):
        create_server("locahost", 0)


def test_the_email_url_configures_the_default_mailer(settings):
    settings.MAILERS = {"default": parse_mailer_url("smtp+tls://ana%40example.org:%24ecret@mail.example.org:587")}
    mailer = mail.mailers.default
    assert (mailer.host, mailer.port, mailer.use_tls, mailer.timeout) == ("mail.example.org", 587, True, 10)
    assert (mailer.username, mailer.password) == ("ana@example.org", "$ecret")


@pytest.mark.parametrize("path", ["/sign-in/", "/nowhere/"])
def test_content_security_policy_allows_only_the_same_origin(db, client, path):
    policy = client.get(path)["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'self'", "'none'"}


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")
