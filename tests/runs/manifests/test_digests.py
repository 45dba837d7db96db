import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from runs.manifests import canonical_bytes

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.floats(-1e-3, 1e-3) | st.text(st.characters())
keys = st.text(st.characters(max_codepoint=127)) | st.text(st.characters())
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6)


@settings(max_examples=2000)
@given(values)
@example({"\ue000": 1, "\U00010000": 2})
@example([-0.0, 1e-4, 9.999e-5, 1e-7, 1e16, 1e21, 2.0**53 - 1, 123456789.125, "\x7f\x1f\u2028"])
@example([2**53])
@example(["\ud800"])
def test_canonical_bytes_are_those_of_the_reference_implementation(value):
    try:
        expected = rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, UnicodeEncodeError) as error:
        with pytest.raises(type(error)):
            canonical_bytes(value)
    else:
        assert canonical_bytes(value) == expected
