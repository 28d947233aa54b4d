"""Finding the answer in what a model wrote: the last whole JSON object outside its thinking."""

import re

from pydantic import JsonValue

from cogg.kernel import strict_json

_THINKING = r"(?:think|thinking|thought|reasoning)"
_OPENING = rf"<{_THINKING}>|\[THINK\]"
_CLOSING = re.compile(rf"</{_THINKING}>|\[/THINK\]", re.I)
_LANDMARK = re.compile(rf"(?P<opening>{_OPENING})|(?P<closing>{_CLOSING.pattern})|\{{\s*[\"']", re.I)
# Inside an object: a string, a brace, or what cannot stand between JSON's strings and so shows that it was given up.
_PIECE = re.compile(rf'"(?:[^"\\\n]|\\.)*+"?|[{{}}]|(?P<foreign>```|{_CLOSING.pattern})', re.I)
MAX_OBJECTS = 200


def final_object(text: str, *, last_words: bool = False) -> JsonValue:
    """Parse the answer, or raise ValueError. With `last_words`, only a code fence may follow it.

    If the last object is broken, neither an earlier one nor one inside it takes its place: the first is a draft and the
    second a fragment.
    """
    found: tuple[int, int] | None = None
    at = objects = 0
    while landmark := _LANDMARK.search(text, at):
        at = landmark.end()
        if landmark["closing"]:  # a chat template may have opened the thinking itself
            found = None
        elif landmark["opening"]:
            if not (closing := _CLOSING.search(text, at)):
                break
            at = closing.end()
        else:
            if (objects := objects + 1) > MAX_OBJECTS:
                raise ValueError(f"it holds more than {MAX_OBJECTS} objects")
            start, at = landmark.start(), _end_of_object(text, landmark.start())
            found = (start, at)
            # A stray quote in the thinking can hide its closing tag inside what looks like a string.
            if (closing := _CLOSING.search(text, start, at)) and not _parses(text[start:at]):
                after = closing.end()
                if re.match(r"\s*(?:\n|```|\{)", text[after : after + 100]):
                    found, at = None, after
    if found is None or (last_words and text[found[1] :].strip().strip("`")):
        raise ValueError("it holds no JSON object")
    if text[: found[0]].lstrip().startswith("[") and _parses(text):
        raise ValueError("it is a list")
    return strict_json.loads(text[found[0] : found[1]])


def _end_of_object(text: str, start: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(text, start):
        if piece["foreign"]:
            return piece.start()
        depth += (piece[0] == "{") - (piece[0] == "}")
        if not depth:
            return piece.end()
    return len(text)


def _parses(text: str) -> bool:
    try:
        strict_json.loads(text)
    except ValueError:
        return False
    return True
