"""The site's settings, cut off from the environment of whoever runs the tests."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "SITE_URL") or name.startswith(("GITHUB_CLIENT", "ORCID_")):
        del os.environ[name]
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["KERNELINDEX_HOME"] = tempfile.mkdtemp(prefix="kernelindex-tests-")
atexit.register(shutil.rmtree, os.environ["KERNELINDEX_HOME"], ignore_errors=True)

from kernelindex.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client lists all static files anew
if pool := DATABASES["default"]["OPTIONS"].get("pool"):  # noqa: F405
    pool["max_size"] = 25  # so that twenty threads really hold twenty connections
