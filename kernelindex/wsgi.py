import os
import warnings

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from kernelindex.checks import require_mail_if_public
from kernelindex.memory import freeze_gc

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
# WhiteNoise serves each app's files from its own folder, so there is no STATIC_ROOT to find.
warnings.filterwarnings("ignore", message="No directory at")

application = get_wsgi_application()
require_mail_if_public()

get_resolver().url_patterns  # noqa: B018  (loads every view)
freeze_gc()
