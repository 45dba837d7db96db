import pytest

from runs.manifests import InvalidDocument
from runs.manifests.documents import REPEATED, load_documents, load_json

ALIAS_BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def test_yaml_reads_scalars_as_json_would():
    text = b"a: no\nb: 2026-03-05T08:38:15.000Z\nc: 1e3\nd: '1'\ne: 010\nf: &x [true]\ng: *x\nh: 1:30"
    expected = {"a": "no", "b": "2026-03-05T08:38:15.000Z", "c": 1000.0, "d": "1", "e": 10, "f": [True], "g": [True]}
    assert load_documents(text) == [expected | {"h": "1:30"}]


def test_a_repeated_yaml_key_is_marked():
    assert load_documents(b"a: 1\na: 2") == [{"a": REPEATED}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"  \n", "the file is empty"),
        (b'{"a": "\xff"}', "not UTF-8 text at byte 7"),
        (b'{"a": {"b": 1', "stops short at line 1, column 14; the file looks truncated"),
        (b'{"a": 1.', "truncated"),
        (b'{"a": "b', "truncated"),
        (b'{"a": 1,\n "b" 2}', "not valid JSON at line 2, column 6"),
        (b'{"a": [{"b": 1, "b": 1}]}', "a[0].b: this key is given more than once"),
        (b"[" * 65 + b"]" * 65, "nested more than 64 levels"),
        (b"[" * 100_000, "nested more than 64 levels"),
        (b"1" * 5000, "thousands of digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_refused_with_its_cause(content, message):
    with pytest.raises(InvalidDocument) as refused:
        load_json(content)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [1\nb: 2", "line 2, column 2: not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "is not allowed"),
        ("a: &a [*a]", "has no earlier anchor"),
        ("? [1]\n: 2\n", "a key must be plain text"),
        ("a: " + "[" * 70 + "]" * 70, "nested more than 64 levels"),
        ("a: " + "[" * 100_000, "nest"),
        ("a: \x01", "not valid YAML"),
        (ALIAS_BOMB, "aliases expand to more than 100,000 values"),
    ],
    ids=range(8),
)
def test_bad_yaml_is_refused_with_its_cause(text, message):
    with pytest.raises(InvalidDocument, match=message):
        load_documents(text.encode())


def test_a_key_cannot_send_control_codes_to_the_terminal():
    with pytest.raises(InvalidDocument) as refused:
        load_json(b'{"\\u001b[2J": 1, "\\u001b[2J": 2}')
    assert str(refused.value).startswith("\\x1b[2J:")
