"""Redis, which may be absent or away."""

from collections.abc import Iterator
from contextlib import contextmanager


class RedisAway(Exception):
    pass


@contextmanager
def using_redis() -> Iterator[None]:
    """Raises RedisAway for any failure to reach it, through the cache or through Celery."""
    # Here, since the client would cost each process 7 MB on a site that has no Redis.
    from kombu.exceptions import OperationalError  # noqa: PLC0415
    from redis import RedisError  # noqa: PLC0415

    try:
        yield
    except (RedisError, OperationalError) as error:
        raise RedisAway(error) from error
