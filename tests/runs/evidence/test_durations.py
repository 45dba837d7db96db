import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.evidence.durations import MAX_NANOSECONDS, format_duration, parse_duration


@pytest.mark.parametrize(
    "typed",
    [
        *("7.3 ms", "7,3ms", "7300 µs", "7300us", "7300 μs", " 7.300 MS ", "7,30 msec", "0.0073 s", ".0073 seconds"),
        *("7 300 µs", "7\u202f300\xa0us", "7,300,000 ns", "7.300.000 ns", "7,300.0 us", "7.300,0 us", "7.3e-3 s"),
    ],
)
def test_a_time_is_read_as_people_type_it(typed):
    assert parse_duration(typed) == 7_300_000


def test_a_leading_zero_settles_what_a_comma_means():
    assert parse_duration("0,300 ms") == 300_000


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("7.3", "7.3 of which unit?"),
        ("7,300 ms", "Is that 7.3 ms or 7300 ms?"),
        ("10,000 us", "Is that 10 µs or 10000 µs?"),
        ("7 m", "not a unit of time"),
        ("7 GB/s", "Give one time"),
        ("7-8 ms", "Give one time"),
        ("9" * 100 + " ms", "Give one time"),
        ("nan ms", "Give one time"),
        ("7.3.1 ms", "not a number"),
        ("7 3 ms", "not a number"),
        ("0 ms", "not possible"),
        ("-7 ms", "not possible"),
        ("0.1 ns", "not possible"),
        ("1e99 s", "not possible"),
    ],
)
def test_anything_else_gets_a_question_or_its_cause(typed, message):
    with pytest.raises(ValueError, match=message.replace("?", r"\?")):
        parse_duration(typed)


@given(st.integers(1, MAX_NANOSECONDS))
def test_a_time_shown_for_editing_reads_back_exactly(nanoseconds):
    assert parse_duration(format_duration(nanoseconds)) == nanoseconds


@given(st.text("0123456789.,' e-+msuµn", max_size=12) | st.text())
def test_any_text_is_a_possible_time_or_a_message(typed):
    try:
        nanoseconds = parse_duration(typed)
    except ValueError as error:
        nanoseconds = int(str(error)[-1] in ".?")
    assert 1 <= nanoseconds <= MAX_NANOSECONDS
