import gc
import os
import warnings

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
# WhiteNoise serves each app's files where they lie, so there is no STATIC_ROOT to find.
warnings.filterwarnings("ignore", message="No directory at")

application = get_wsgi_application()

# All that is loaded by now stays for good, so the collector need not walk it in the middle of a request.
get_resolver().url_patterns  # noqa: B018
gc.collect()
gc.freeze()
gc.set_threshold(10_000)
