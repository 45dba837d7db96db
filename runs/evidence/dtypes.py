"""Data types, under the many names that they go by."""

import re
from functools import lru_cache

_DTYPES = {
    "fp64": "float64 double f64",
    "fp32": "float32 float f32",
    "fp16": "float16 half f16",
    "bf16": "bfloat16",
    "int8": "i8 s8",
    "int16": "i16 s16",
    "int32": "i32 s32",
    "int64": "i64 s64",
    "uint8": "u8",
}
DTYPE_BY_SPELLING = {spelling: dtype for dtype, spellings in _DTYPES.items() for spelling in spellings.split()}


@lru_cache(1024)
def known_dtype(text: str) -> str | None:
    """Return a data type's standard name, such as `bf16` for `torch.bfloat16`, or None for any other word.

    All 8-bit floats are `fp8`.
    """
    plain = text.lower().removeprefix("torch.")
    if small := re.fullmatch(r"(?:(?:mx|nv)?fp|float|f)([468])(?:_\w+)?", plain):
        return f"fp{small[1]}"
    if small := re.fullmatch(r"f?e([2-5])m([1-3])(?:fn\w*)?", plain):  # a sign, an exponent and a mantissa
        return f"fp{1 + int(small[1]) + int(small[2])}"
    if small := re.fullmatch(r"(?:u?int|[isu])([24])|b(1)", plain):
        return f"int{small[1] or small[2]}"
    return plain if plain in (*_DTYPES, "tf32", "bool") else DTYPE_BY_SPELLING.get(plain)


def item_bytes(dtype: str) -> float:
    """Return the size of one element, from the bit count in the type's name. A name without one counts as a byte."""
    bits = re.search(r"\d{1,3}", dtype)
    return int(bits[0]) / 8 if bits else 1
