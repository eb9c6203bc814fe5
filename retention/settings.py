"""Django settings for embedded and server installations. docs/operations.md lists the environment variables."""

import os
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import tzlocal
from django.utils.csp import CSP
from environ import Env

from retention.environment import get_variable, load_secret_key, parse_mailer_url

# Requests and jobs have their own threads. On busy cores, OpenBLAS threads make small matrix products ten times slower.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

PACKAGE_DIR = Path(__file__).resolve().parent
# templates/, static/ and docs/ are inside the package in a wheel, and next to it in a checkout.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(get_variable("RETENTION_DATA_DIR") or platformdirs.user_data_dir("retention", appauthor=False))

DEBUG = Env.parse_value(get_variable("RETENTION_DEBUG"), bool)
SECRET_KEY = get_variable("SECRET_KEY") or load_secret_key(DATA_DIR)

PUBLIC_URL = get_variable("RETENTION_URL").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [urlsplit(PUBLIC_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "retention.core.errors.render_csrf_failure"
HTTPS = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SECURE_REDIRECT_EXEMPT = [r"^health$"]
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

# In dependency order: an app refers only to the apps before it.
OWN_APPS = [
    "core",
    "accounts",
    "programmes",
    "storage",
    "jobs",
    "documents",
    "datasets",
    "studies",
    "records",
    "students",
    "advising",
    "comparisons",
    "reports",
    "api",
]
INSTALLED_APPS = [
    *(f"retention.{name}" for name in OWN_APPS),
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "retention.core.middleware.disable_caching",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "retention.accounts.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "retention.core.middleware.StoredFormatErrorMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "retention.core.middleware.DuplicateSubmissionMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "retention.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "retention.programmes.access.build_access_context",
            ],
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "retention.core.tags"],
        },
    }
]
FORM_RENDERER = "retention.core.forms.FormRenderer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static", ("guide", ASSETS_DIR / "docs" / "images")]
WHITENOISE_USE_FINDERS = True

if get_variable("DATABASE_URL"):
    DATABASES = {"default": Env.db_url_config(get_variable("DATABASE_URL"))}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "retention.sqlite3",
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
                "transaction_mode": "IMMEDIATE",
                "timeout": 120,
            },
        }
    }
DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)

REDIS_URL = get_variable("REDIS_URL")
JOB_TIMEOUT_SECONDS = {
    "quick": int(get_variable("RETENTION_QUICK_SECONDS") or 1800),
    "long": int(get_variable("RETENTION_LONG_SECONDS") or 4 * 3600),
}
JOB_HEARTBEAT_INTERVAL_SECONDS = 0.5
JOB_HEARTBEAT_TIMEOUT_SECONDS = float(get_variable("RETENTION_LOST_SECONDS") or 60)
# The maximum number of threads for one job. None uses all cores.
THREADS = int(get_variable("RETENTION_THREADS") or 0) or None

API_REQUESTS_PER_MINUTE = int(get_variable("RETENTION_API_PER_MINUTE") or 600)

MAX_FILE_BYTES = 500 * 1024**2
# A form can have several fields for each of a table's 2,000 columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "programmes:list"
PASSWORD_RESET_TIMEOUT = 24 * 3600
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "retention.accounts.forms.get_lockout_username"
AXES_LOCKOUT_TEMPLATE = "accounts/lockout.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True

SENDS_MAIL = bool(get_variable("EMAIL_URL"))
MAILERS = {"default": parse_mailer_url(get_variable("EMAIL_URL") or "smtp://localhost")}
DEFAULT_FROM_EMAIL = get_variable("EMAIL_FROM") or "retention@localhost"

LANGUAGE_CODE = "es"
LANGUAGES = [("es", "Español"), ("en", "English")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = get_variable("TIME_ZONE") or tzlocal.get_localzone_name() or "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "logging.Formatter" if DEBUG else "retention.core.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "axes": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
