"""The terms that a text is indexed and searched by."""

import re


def terms(text: str) -> list[str]:
    """The text's distinct words that carry meaning, in the form that the index keeps."""
    return list(dict.fromkeys(word for word in re.findall(r"[^\W_]+", text.casefold()) if len(word) > 2))
