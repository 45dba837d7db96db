import re

import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from runs.evidence.metrics import TIME
from runs.evidence.quantities import quantity
from runs.site.browse.charts import Mark, range_chart


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (7_300_000, "ns", "7.30 ms"),
        (35_000, "ns", "35.0 µs"),
        (999_600, "ns", "1.00 ms"),
        (99_960, "ns", "100 µs"),
        (462_000_000, "ns", "462 ms"),
        (0, "ns", "0 ns"),
        (3 * 2**20, "bytes", "3.00 MiB"),
        (0.00123456, "s", "1.23 ms"),
        (0.00000995, "seconds", "9.95 µs"),
        (0.309, "tflops", "309 GFLOP/s"),
        (1365.4, "gbps", "1365 GB/s"),
    ],
)
def test_a_figure_has_three_significant_digits_and_its_unit(value, unit, shown):
    assert quantity(value, unit) == shown


@pytest.mark.parametrize(
    ("slower", "words"),
    [(1000.1, "under 0.1% longer"), (1003, "0.3% longer"), (1430, "43% longer"), (17_700, "17.7× as long")],
)
def test_a_margin_is_a_percentage_until_it_is_a_multiple(slower, words):
    assert TIME.gap(slower, 1000) == words


@given(st.lists(st.tuples(st.integers(0, 10**14), st.integers(0, 10**9)), min_size=1, max_size=5))
def test_every_mark_lies_inside_the_chart(figures):
    chart = range_chart(
        [Mark("<a>", value, value - width, value + width) for value, width in figures], "ns", "time", "d"
    )
    svg = render_to_string("browse/chart.html", {"chart": chart})
    assert all(0 <= float(x) <= 100 for x in re.findall(r'x[12]?="([-\d.]+)%"', svg))
    assert "<a>" not in svg
