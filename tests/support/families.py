"""A survey and three small sources, in which several families have timings."""

from runs.site.catalog.publish import publish
from tests.support import repositories, wheels
from tests.support.built_once import built_once
from tests.support.catalogue import Read
from tests.support.samples import LIGER_HEADER


def take_in_sources(folder):
    built_once("families", lambda: (wheels.take_in(folder), repositories.import_all(folder)))


def publish_liger(*rows):
    publish(Read(("liger.csv", LIGER_HEADER + "".join(rows)), machine="box").entries)
