"""`retention serve`: run the web server, with embedded workers unless `REDIS_URL` is set."""

import argparse
import logging
import os
import signal
import threading
from ipaddress import ip_address

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.utils.translation import gettext as _
from waitress.server import BaseWSGIServer, MultiSocketServer

from engine.messages import InputError
from engine.trees import warm_up_tree_kernels
from retention.accounts.models import User
from retention.accounts.selectors import build_first_account_path
from retention.core.charts import ensure_chart_bundle
from retention.core.database import migrate_database
from retention.core.graphs import check_graphviz
from retention.core.messages import format_message
from retention.jobs.recovery import start_recovery_thread
from retention.jobs.workers import start_embedded_workers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")


def run(arguments: argparse.Namespace) -> None:
    server = create_server(arguments.host, arguments.port)
    migrate_database()
    if not settings.REDIS_URL:
        start_embedded_workers()
    start_recovery_thread()
    _print_startup_message(settings.PUBLIC_URL or get_server_url(server))
    _warn_if_graphviz_unavailable()
    threading.Thread(target=_warm_up_server, name="warm-up", daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server.run()
    # A normal exit would join the kernels' threads. Unfinished jobs are in the database and resume at the next start.
    logging.shutdown()
    os._exit(0)


def create_server(host: str, port: int) -> BaseWSGIServer | MultiSocketServer:
    """Bind a WSGI server to every address of `host`. Raise `InputError` if `host` or `port` cannot be used."""
    options: dict[str, object] = {
        "threads": 8,
        "connection_limit": 500,
        "max_request_body_size": 3 * settings.MAX_FILE_BYTES,
    }
    if settings.HTTPS:
        options |= {"trusted_proxy": "*", "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"}}
    application = get_wsgi_application()
    # Waitress parses "host:port", so an IPv6 literal needs brackets.
    listen_host = f"[{host.strip('[]')}]" if ":" in host else host
    try:
        return waitress.create_server(application, host=listen_host, port=port, **options)
    except OSError as error:
        raise InputError("core.port_unavailable", port=str(port), reason=error.strerror) from error
    except ValueError as error:
        raise InputError("core.port_unavailable", port=str(port), reason=f"{host}: {error}") from error


def get_server_url(server: BaseWSGIServer | MultiSocketServer) -> str:
    """Return a URL at which this machine reaches `server`, preferring IPv4 if it listens on several addresses."""
    if isinstance(server, MultiSocketServer):
        host, port = min(server.effective_listen, key=lambda address: ip_address(address[0]).version)
    else:
        host, port = server.effective_host, server.effective_port
    address = ip_address(host)
    if address.version == 6:
        return f"http://[{'::1' if address.is_unspecified else host}]:{port}"
    return f"http://{'127.0.0.1' if address.is_unspecified else host}:{port}"


def _print_startup_message(server_url: str) -> None:
    print(_("Retention is running at %(address)s (Ctrl+C stops it).") % {"address": server_url}, flush=True)
    if not User.objects.exists():
        print(_("Open this one-time link to create the first account:"))
        print(f"  {server_url}{build_first_account_path()}", flush=True)


def _warn_if_graphviz_unavailable() -> None:
    try:
        check_graphviz()
    except InputError as error:
        print(format_message(error.message), flush=True)


def _warm_up_server() -> None:
    """Build the chart bundle and compile the tree kernels before the first request or job needs them."""
    ensure_chart_bundle()
    warm_up_tree_kernels()
