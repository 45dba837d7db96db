"""One exception for every way in which Redis can be unreachable."""

from collections.abc import Iterator
from contextlib import contextmanager


class RedisUnavailable(Exception):
    pass


@contextmanager
def using_redis() -> Iterator[None]:
    """Raise RedisUnavailable for any failure to reach Redis inside the block, through the cache or through Celery."""
    # Imported here, since the client would cost each process 7 MB on a site that has no Redis.
    from kombu.exceptions import OperationalError  # noqa: PLC0415
    from redis import RedisError  # noqa: PLC0415

    try:
        yield
    except (RedisError, OperationalError) as error:
        raise RedisUnavailable(error) from error
