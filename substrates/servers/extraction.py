"""Finding the answer in what a model wrote: the last whole JSON object outside its thinking."""

import json
import re

from pydantic import JsonValue

from cogg.kernel import strict_json

_THINKING = r"(?:think|thinking|thought|reasoning)"
_OPENING = rf"<{_THINKING}>|\[THINK\]"
_CLOSING = re.compile(rf"</{_THINKING}>|\[/THINK\]", re.I)
_LANDMARK = re.compile(rf"(?P<opening>{_OPENING})|(?P<closing>{_CLOSING.pattern})|\{{\s*[\"']", re.I)
# Inside an object: a string, a brace, or what cannot stand between JSON's strings and so shows that it was given up.
_PIECE = re.compile(rf'"(?:[^"\\\n]|\\.)*+"?|[{{}}]|(?P<foreign>```|{_CLOSING.pattern})', re.I)
_LAST_THOUGHT = re.compile(rf'(?:{_CLOSING.pattern})[ \t]*(?:\r?\n|\{{"\w)', re.I)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LOOSE = json.JSONDecoder(strict=False)
_LINE_BREAKS = {ord("\n"): r"\n", ord("\r"): r"\r", ord("\t"): r"\t"}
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
            at = _end_of_json(text, landmark.start()) or _end_of_broken_object(text, landmark.start())
            found = (landmark.start(), at)
    if found is None or (last_words and text[found[1] :].strip().strip("`")):
        raise ValueError("it holds no JSON object")
    if text.lstrip().startswith("[") and _end_of_json(text.lstrip(), 0) == len(text.strip()):
        raise ValueError("it is a list")
    answer = text[found[0] : found[1]]
    if _end_of_json(answer, 0):
        # Models, and some servers' grammars, leave a line break in a string unescaped. It has only one reading.
        answer = _STRING.sub(lambda string: string[0].translate(_LINE_BREAKS), answer)
    return strict_json.loads(answer)


def _end_of_json(text: str, start: int) -> int | None:
    try:
        return _LOOSE.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def _end_of_broken_object(text: str, start: int) -> int:
    """Where its braces balance, or where the model evidently gave it up."""
    depth = 0
    for piece in _PIECE.finditer(text, start):
        if piece["foreign"]:
            return piece.start()
        # A stray quote in the thinking can hide its closing tag inside what looks like a string.
        if hidden := _LAST_THOUGHT.search(text, piece.start(), piece.end() + 1):
            return hidden.start()
        depth += (piece[0] == "{") - (piece[0] == "}")
        if not depth:
            return piece.end()
    return len(text)
