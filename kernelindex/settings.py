"""Every setting that an operator can change comes from the environment; docs/settings.md lists them."""

import os
from urllib.parse import urlsplit

from kernelindex import environment
from kernelindex.web.logs import is_worth_logging
from runs import __version__

KERNELINDEX_HOME = environment.home()
SECRET_KEY = environment.secret_key(KERNELINDEX_HOME)
SITE_URL = environment.site_url()
SITE_OPERATOR = os.environ.get("SITE_OPERATOR", "").strip()
SITE_CONTACT = os.environ.get("SITE_CONTACT", "").strip()
SITE_POLICY = os.environ.get("SITE_POLICY", "").strip()
REDIS_URL = environment.url_setting("REDIS_URL", ("redis", "rediss"))
DATABASES = {"default": environment.database(KERNELINDEX_HOME)}

DEBUG = False
_site_host = urlsplit(SITE_URL).hostname or "localhost"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", f"[{_site_host}]" if ":" in _site_host else _site_host]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []

_is_https = SITE_URL.startswith("https:")
PROXY_COUNT = environment.number_setting("PROXY_COUNT", int(_is_https), least=0)  # `serve` itself speaks no TLS
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if PROXY_COUNT else None
ALLAUTH_TRUSTED_PROXY_COUNT = PROXY_COUNT
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _is_https
SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$"]
SECURE_HSTS_SECONDS = 31_536_000 if _is_https else 0
# HSTS for subdomains, and preloading, bind hosts that are not this site's. Their owner can set both at the proxy.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
CSRF_FAILURE_VIEW = "kernelindex.web.errors.form_expired"

SOCIALACCOUNT_PROVIDERS = environment.sign_in_providers()

INSTALLED_APPS = [
    "kernelindex",
    "runs.site",
    "attestations",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "kernelindex.accounts.two_factor.TwoFactorConfig",
    "allauth.socialaccount",
    *(f"allauth.socialaccount.providers.{provider}" for provider in SOCIALACCOUNT_PROVIDERS),
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "kernelindex.web.logs.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "kernelindex.web.compression.CompressText",
    "kernelindex.api.dialect.speak_dialect",
    "corsheaders.middleware.CorsMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "kernelindex.web.caching.keep_sessions_private",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "kernelindex.web.admission.AdmissionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "kernelindex.web.errors.RefusalMiddleware",
]
ROOT_URLCONF = "kernelindex.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

# The wheel has the templates inside the package; a clone has them beside it.
_packaged_templates = environment.PACKAGE / "templates"
TEMPLATE_FOLDER = _packaged_templates if _packaged_templates.is_dir() else environment.PACKAGE.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_FOLDER],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "kernelindex.web.pages.layout",
            ]
        },
    }
]
FORM_RENDERER = "kernelindex.web.forms.Renderer"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # no collectstatic step
WHITENOISE_MAX_AGE = 86400  # our own files are linked with the release in their address
MAX_UPLOAD_BYTES = 32 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 3000  # a KernelBench run's folder, with ten samples a problem and their prompts
FILE_UPLOAD_HANDLERS = ["kernelindex.web.uploads.SpoolingHandler"]
MEDIA_ROOT = os.environ.get("FILES_DIR") or KERNELINDEX_HOME / "files"
FILE_UPLOAD_PERMISSIONS = 0o600

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "connect-src": ["'self'"],
        # Signing in through a provider is a form that redirects there.
        "form-action": None if SOCIALACCOUNT_PROVIDERS else ["'self'"],
        "img-src": ["'self'", "data:"],  # the two-factor QR code
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

CACHES = {
    # Sign-in limits have to be shared between processes, and to hold while Redis is down or has been emptied.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "kernelindex_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "rates": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": "rates",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    },
    # Each process keeps its own pages, and checks them against the database on every request.
    "pages": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "TIMEOUT": None,
        "OPTIONS": {"MAX_ENTRIES": 300},
    },
}
if REDIS_URL:
    _short_timeouts = {"socket_connect_timeout": 0.2, "socket_timeout": 0.2}
    CACHES["shared"] = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "OPTIONS": _short_timeouts,
    }
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

_mail_server = environment.mail_server()
EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
EMAIL_TIMEOUT = 20
globals().update(_mail_server)
DEFAULT_FROM_EMAIL = os.environ.get("EMAIL_FROM") or f"KernelIndex <kernelindex@{_site_host}>"
CONTRIBUTORS_VERIFY_EMAIL = bool(_mail_server)

AUTH_USER_MODEL = "kernelindex.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "kernelindex.accounts.adapters.AccountAdapter"
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_EMAIL_NOTIFICATIONS = True  # notify members of a new address, password, second factor or provider
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[KernelIndex] "
ACCOUNT_EMAIL_VERIFICATION = "optional" if CONTRIBUTORS_VERIFY_EMAIL else "none"
ACCOUNT_FORMS = {
    "change_password": "kernelindex.accounts.passwords.ChangePasswordForm",
    "reset_password": "kernelindex.accounts.passwords.ResetPasswordForm",
    "reset_password_from_key": "kernelindex.accounts.passwords.ResetPasswordKeyForm",
}
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_REAUTHENTICATION_REQUIRED = True  # to change the address, or to connect a provider
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_SIGNUP_FORM_CLASS = "kernelindex.accounts.forms.PublicNameForm"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
MFA_ADAPTER = "kernelindex.accounts.adapters.TwoFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = not CONTRIBUTORS_VERIFY_EMAIL
MFA_TOTP_ISSUER = "KernelIndex"
SOCIALACCOUNT_AUTO_SIGNUP = False  # everyone chooses a public name, and ORCID may give no address

# A site with no public address serves one person, who needs no limit on reading it.
RATES = {
    "visitor": environment.rate_setting("API_RATE", "1200/minute" if SITE_URL else "off"),
    "key": environment.rate_setting("API_KEY_RATE", "6000/minute" if SITE_URL else "off"),
    "page": environment.rate_setting("PAGE_RATE", "300/minute" if SITE_URL else "off"),
    "score": environment.rate_setting("SCORE_RATE", "30/minute"),
}

CORS_ALLOW_ALL_ORIGINS = True
CORS_ALLOW_METHODS = ["GET", "HEAD"]
CORS_ALLOW_HEADERS = ["Authorization", "If-None-Match", "Range"]
CORS_EXPOSE_HEADERS = ["ETag", "Retry-After", "Content-Range", "KernelIndex-Cautions"]
CORS_URLS_REGEX = r"^/api/"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["kernelindex.api.authentication.ApiKeyAuthentication"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_CLASSES": ["kernelindex.web.throttles.ApiThrottle"],
    "EXCEPTION_HANDLER": "kernelindex.api.problem_details.handle_exception",
    "NUM_PROXIES": PROXY_COUNT,
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "KernelIndex",
    "DESCRIPTION": "A public, citable record of GPU kernel benchmark runs.",
    "VERSION": __version__,
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": [],
}

JOB_LEASE_SECONDS = environment.number_setting("JOB_LEASE_SECONDS", 120, least=5)
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker waits for Redis however long it is down
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_QUEUES = {name: {"exchange": name, "routing_key": name} for name in ("files", "celery")}
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BEAT_SCHEDULE = {"sweep": {"task": "kernelindex.sweep_jobs", "schedule": JOB_LEASE_SECONDS / 8}}
CELERY_BEAT_SCHEDULE_FILENAME = str(KERNELINDEX_HOME / "schedule")

LOG_FORMAT = environment.log_format("json" if os.environ.get("DATABASE_URL") else "plain")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "kernelindex.web.logs.PlainFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
        "json": {"class": "kernelindex.web.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "kernelindex.requests": {"level": "INFO" if LOG_FORMAT == "json" else "WARNING"},
        "psycopg.pool": {"level": "ERROR"},  # it warns of every attempt to reconnect
        "runs.site": {"level": "INFO"},  # a line for each sync and rebuild
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": [is_worth_logging]},
        # These are the client's errors, and the response explains them.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        "django.security.RequestDataTooBig": {"level": "CRITICAL"},
    },
}
