"""Turns a chat into tokens by the model's own template. Only the template can write a control token."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from cogg.substrates.llama.protocol import Chat, Failed, Fault

# Put after each character of a message that could begin a control token, and taken out again before tokenising.
# The template still sees the text, so one that trims or splits messages works as its authors meant.
_GUARD = "\0"


class Template:
    """A chat template. It comes with a downloaded file, so it runs in a sandbox."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        if not source:
            raise Failed(Fault.TEMPLATE, "it has no chat template")
        # `strftime_now` is left out: templates then use a fixed date, and a prompt stays a prefix of the next.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False} | options)
        names = {"raise_exception": _refuse, "bos_token": bos, "eos_token": eos, "enable_thinking": False}
        try:
            self._template = jinja.from_string(re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", source), names)
        except Exception as error:
            raise Failed(Fault.TEMPLATE, f"its chat template is invalid ({error})") from None
        try:
            self._has_system = "<system?>" in self._fill((("system", "<system?>"), ("user", "Hello.")))
        except Failed:
            self._has_system = False

    def render(self, chat: Chat) -> str:
        if not self._has_system and chat[0][0] == "system":
            chat = ((chat[1][0], f"{chat[0][1]}\n\n{chat[1][1]}"), *chat[2:])
        return self._fill(chat)

    def _fill(self, chat: Chat) -> str:
        messages = [{"role": role, "content": content} for role, content in chat]
        try:
            return self._template.render(messages=messages, add_generation_prompt=True)
        except Exception as error:
            raise Failed(Fault.TEMPLATE, f"its chat template failed ({error})") from None


def _refuse(message: str) -> NoReturn:
    raise ValueError(message)


class Prompter:
    """Gives the tokens that llama.cpp would for the whole text, from pieces that are each tokenised once."""

    def __init__(
        self,
        template: Template,
        tokenize: Callable[[str], list[int]],
        controls: Mapping[str, tuple[int, bool]],
        first: int | None,
    ) -> None:
        """`controls` maps text to a token and whether it swallows white space. `first` must begin every prompt."""
        self._template = template
        self._controls = {text: control for text, control in controls.items() if len(text) > 1}
        longest_first = sorted(self._controls, key=len, reverse=True)
        self._split = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})").split
        self._guard = re.compile("|".join({re.escape(text[0]) for text in self._controls}) or "(?!)").sub
        self._tokenize = lru_cache(4096)(lambda text: tokenize(text.replace(_GUARD, "")))
        self._first = first

    def tokens(self, chat: Chat) -> list[int]:
        guarded = tuple((role, self._guard(rf"\g<0>{_GUARD}", content)) for role, content in chat)
        start, *pieces = self._split(self._template.render(guarded))
        tokens = list(self._tokenize(start))
        for control, text in zip(pieces[::2], pieces[1::2], strict=True):
            token, swallows = self._controls[control]
            tokens.append(token)
            tokens += self._tokenize(text.lstrip(" \t\n\r\v\f") if swallows else text)
        return tokens if self._first is None or tokens[:1] == [self._first] else [self._first, *tokens]

    def forget(self) -> None:
        self._tokenize.cache_clear()
