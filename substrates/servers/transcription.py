"""The form of `/audio/transcriptions`, and what a recording costs."""

import math
from dataclasses import replace

import httpx
from pydantic import JsonValue

from cogg.kernel.seam.media import Forecast, Media
from cogg.kernel.seam.substrate import Answer, Price, Profile, Usage
from cogg.substrates.senses import formats
from cogg.substrates.servers.replies import count, dig, not_a_model_server
from cogg.substrates.servers.settings import OpenAISettings

PATH = "/audio/transcriptions"
# For a model that is priced by tokens: more than a second of speech takes, going in and coming out.
_INPUT_A_SECOND, _OUTPUT_A_SECOND = 40, 10
_FIELDS = ("language", "prompt", "temperature")


def forecast(profile: Profile, settings: OpenAISettings, media: Media) -> Forecast:
    seconds = formats.most_seconds(media)
    if settings.price_per_minute is None:
        return Forecast(profile, seconds * _INPUT_A_SECOND, seconds * _OUTPUT_A_SECOND)
    # A second is accounted as one token.
    return Forecast(replace(profile, price=Price(input=settings.price_per_minute / 60 * 1e6)), seconds, 0)


def form(settings: OpenAISettings, media: Media) -> tuple[str, bytes]:
    """The content type and the body. Servers go by the file's extension, and its real name stays here."""
    fields = {name: str(settings.parameters[name]) for name in _FIELDS if name in settings.parameters}
    request = httpx.Request(
        "POST",
        settings.base_url + PATH,
        data=fields | {"model": settings.model, "response_format": "json"},
        files={"file": (f"audio.{formats.FORMATS[media.type].extension}", media.data, media.type)},
    )
    return request.headers["content-type"], request.read()


def answer(reply: JsonValue, settings: OpenAISettings) -> Answer:
    """Where the server does not report what its price is for, the reservation stands."""
    if not isinstance(text := dig(reply, "text"), str):
        raise not_a_model_server()
    if settings.price_per_minute is not None:
        seconds = dig(reply, "usage", "seconds") or dig(reply, "duration")
        used = math.ceil(seconds) if isinstance(seconds, int | float) and 0 < seconds < 2**31 else 0
        return Answer(text, Usage(prompt_tokens=used) if used else None)
    prompt, output = count(reply, "usage", "input_tokens"), count(reply, "usage", "output_tokens")
    unknown = not prompt and settings.price not in (None, Price())
    return Answer(text, None if unknown else Usage(prompt_tokens=prompt, output_tokens=output))
