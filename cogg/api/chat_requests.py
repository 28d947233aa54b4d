"""A Chat Completions request. Apps resend their whole history, of which only the newest message is read."""

import base64
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from cogg.api.arguments import Body
from cogg.api.texts import Attachment
from cogg.kernel.failures import ConfigError, explain

MAX_MESSAGES = 100_000
MAX_PARTS = 1000

_INSTRUCTIONS = ("system", "developer")


class _Lenient(Body):
    """Sampling settings, tools and whatever else an app adds are for a model, and a subject has its own."""

    model_config = ConfigDict(extra="ignore")


class _Text(_Lenient):
    type: Literal["text"]
    text: str


class _Url(_Lenient):
    url: str


class _Image(_Lenient):
    type: Literal["image_url"]
    image_url: _Url | str


class _Sound(_Lenient):
    data: str


class _Audio(_Lenient):
    type: Literal["input_audio"]
    input_audio: _Sound


class _Upload(_Lenient):
    file_data: str
    filename: str = "file"


class _File(_Lenient):
    type: Literal["file"]
    file: _Upload


_Part = _Text | _Image | _Audio | _File
_PARTS: TypeAdapter[list[_Part]] = TypeAdapter(
    Annotated[list[Annotated[_Part, Field(discriminator="type")]], Field(max_length=MAX_PARTS, fail_fast=True)]
)


class ChatMessage(_Lenient):
    role: str
    content: object = Field(None, description="Text, or parts: `text`, `image_url`, `input_audio` and `file`.")


class StreamOptions(_Lenient):
    include_usage: bool | None = None


class ChatRequest(_Lenient):
    model: str = Field(description="A subject's name.")
    messages: list[ChatMessage] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = Field(None, description="A subject answers once.")

    @property
    def turns(self) -> list[ChatMessage]:
        return [message for message in self.messages if message.role not in _INSTRUCTIONS]

    def newest(self) -> tuple[str, list[Attachment]]:
        """The text and the files of the new message."""
        if not self.turns or (last := self.turns[-1]).role != "user":
            message = "The last message must be the user's: a subject neither continues a reply nor takes tool results."
            raise ConfigError("NO_NEW_MESSAGE", message)
        if isinstance(last.content, str):
            return last.content, []
        try:
            parts = _PARTS.validate_python(last.content)
        except ValidationError as error:
            raise ConfigError("INVALID_CONTENT", f"The last message's content is refused: {explain(error)}.") from None
        text = "\n\n".join(part.text for part in parts if isinstance(part, _Text))
        return text, [_attachment(part) for part in parts if not isinstance(part, _Text)]


def _attachment(part: _Image | _Audio | _File) -> Attachment:
    if isinstance(part, _Audio):
        return Attachment("recording", _decoded(part.input_audio.data))
    if isinstance(part, _File):
        return Attachment(part.file.filename, _decoded(part.file.file_data))
    url = part.image_url if isinstance(part.image_url, str) else part.image_url.url
    if not url.startswith("data:"):
        action = "Send the image itself, as a `data:` URL with base64."
        raise ConfigError("URL_NOT_FETCHED", "cogg fetches no URL that a message names.", action=action)
    return Attachment("image", _decoded(url))


def _decoded(data: str) -> bytes:
    """From base64, bare or in a data URL."""
    try:
        return base64.b64decode("".join(data.rpartition(";base64,")[2].split()), validate=True)
    except ValueError:
        raise ConfigError("INVALID_CONTENT", "A file in the last message is not valid base64.") from None
