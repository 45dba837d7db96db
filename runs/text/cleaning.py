"""Checks on text that people type."""

import unicodedata

# Invisible characters that can make text read as something else.
_DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def clean_text(text: str, limit: int) -> str:
    """Return the text trimmed, with its line breaks normalised.

    Raise ValueError, with a message for the writer, if it is too long or holds control characters.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text.strip()) > limit:
        raise ValueError(f"This is {len(text.strip()):,} characters long, and the limit is {limit:,}.")
    for char in text:
        if char == "\0":
            raise ValueError("This holds a NUL character. Remove it.")
        if (unicodedata.category(char) in ("Cc", "Cs") and char not in "\n\t") or char in _DIRECTION_OVERRIDES:
            raise ValueError(f"This holds the invisible character U+{ord(char):04X}. Remove it.")
    is_blank = all(char.isspace() or unicodedata.category(char) == "Cf" for char in text)
    return "" if is_blank else text.strip()


def clean_line(text: str, limit: int) -> str:
    return " ".join(clean_text(text, limit).split())
