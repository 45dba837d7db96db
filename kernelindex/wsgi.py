import os
import warnings

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")
# WhiteNoise serves each app's files where they lie, so there is no STATIC_ROOT to find.
warnings.filterwarnings("ignore", message="No directory at")

application = get_wsgi_application()
