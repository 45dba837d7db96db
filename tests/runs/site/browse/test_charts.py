import pytest

from runs.site.browse.charts import Mark, crossing_of


def line(*points):
    return {size: Mark("A line", value, value, value) for size, value in points}


def test_a_crossing_is_marked_where_the_lines_cross():
    flat = line(*((size, 4.0) for size in (1000, 2000, 4000, 64000)))
    rising = line((1000, 1.0), (2000, 2.0), (4000, 8.0), (64000, 9.0))
    assert crossing_of(rising, flat, 1000, 64000) == pytest.approx(2000 * 2**0.5, rel=1e-4)
    assert crossing_of(line((1000, 1.0)), flat, 1000, 64000) == pytest.approx(8000, rel=1e-4)
