"""The Celery application: `celery --app kernelindex worker --beat`."""

import os
import sys
from typing import Any

from celery import Celery
from celery.signals import worker_init
from django.core.exceptions import ImproperlyConfigured

from kernelindex.checks import require_mail_if_public

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelindex.settings")

app = Celery("kernelindex")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["kernelindex.jobs"])


@worker_init.connect
def check_settings(**signal: Any) -> None:
    try:
        require_mail_if_public()
    except ImproperlyConfigured as error:
        sys.exit(f"kernelindex: {error}")  # Celery would log any other exception, and go on
