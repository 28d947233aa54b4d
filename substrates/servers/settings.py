"""The `openai` and `ollama` kinds of substrate in cogg.yaml, and the rules on what may leave the machine."""

import ipaddress
import re
from datetime import timedelta
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictBool, field_validator, model_validator

from cogg.kernel.seam.substrate import Capability, Price, Substrate
from cogg.kernel.values import Amount, Duration, Positive, Storable
from cogg.substrates.dialects.base import DialectName
from cogg.substrates.settings import Site, SubstrateSettings

# Narrow on purpose: every URL parser must find the same host in it.
_URL = re.compile(
    r"https?://(?:[a-z0-9_][a-z0-9_.-]*|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?(?:/[\w.~%:@+=,/-]*)?", re.I | re.A
)


def _address(url: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _server_url(url: str) -> str:
    if re.search(r"//[^/]*@|[?#]", url):
        raise ValueError("it may hold no user, password or query; name a key's variable in `api_key_env`")
    if not _URL.fullmatch(url) or urlsplit(url).port == 0:
        raise ValueError("it is written like http://127.0.0.1:8080/v1")
    if (address := _address(url)) and address.is_unspecified:
        raise ValueError(f"{address} is an address to listen on; write 127.0.0.1 for this machine")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name):
        raise ValueError("it is the name of an environment variable, such as MY_KEY, and never the key itself")
    return name


def _zero_is_free(price: object) -> object:
    if isinstance(price, int | float) and not isinstance(price, bool):
        if price:
            raise ValueError("write 0, or {input: …, output: …} per million tokens")
        return Price()
    return price


ServerUrl = Annotated[str, Field(max_length=2000), AfterValidator(_server_url)]
DeclaredPrice = Annotated[
    Price | None, BeforeValidator(_zero_is_free, json_schema_input_type=Price | Literal[0] | None)
]


class ServerSettings(SubstrateSettings):
    # The fields of a request that carry the prompt, or that the budgets and the reading of a reply depend on.
    reserved: ClassVar[frozenset[str]]

    base_url: ServerUrl
    model: Annotated[str, Storable] = Field(min_length=1, max_length=500, description="The server's name for it.")
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = Field(
        None, description="The environment variable that holds the key, if the server needs one."
    )
    context_size: Positive = Field(8192, description="The window, in tokens: prompt and output together.")
    price: DeclaredPrice = Field(
        None, description="Per million tokens. Required for a model that is not on this machine; `0` will do."
    )
    remote: StrictBool = Field(
        False, description="The address is on this machine but the model is not, as with a tunnel or a gateway."
    )
    stall_timeout: Duration = Field(
        timedelta(minutes=1), description="The longest silence once the model has begun to write."
    )
    dialect: DialectName = Field("full", description="`full` for capable models, `compact` for small ones.")
    allow_abstention: StrictBool = Field(False, description="Tell the model that it may abstain.")
    parameters: dict[str, JsonValue] = Field(
        default_factory=dict, description="More fields for each request, such as `temperature` or `reasoning_effort`."
    )

    @property
    def loopback(self) -> bool:
        """Decided from the URL alone, since what DNS says of a name can change."""
        address = _address(self.base_url)
        return address.is_loopback if address else urlsplit(self.base_url).hostname == "localhost"

    @property
    def local(self) -> bool:
        # A local Ollama passes a model with a `cloud` tag on to its maker's servers, through either of its APIs.
        in_cloud = re.search(r":(?:[^:/]*-)?cloud(?::|$)", self.model.strip(), re.I)
        return self.loopback and not self.remote and not in_cloud

    @property
    def priced(self) -> bool:
        return self.price is not None

    @field_validator("parameters")
    @classmethod
    def _leave_the_request_whole(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(cls.reserved.intersection(parameters)):
            raise ValueError(f"cogg sets `{taken[0]}` itself; the limits are `max_output_tokens` and `context_size`")
        return parameters

    @model_validator(mode="after")
    def _is_safe_to_call(self) -> Self:
        if self.api_key_env and not self.loopback and urlsplit(self.base_url).scheme != "https":
            raise ValueError("the key would leave this machine unencrypted; use an https:// `base_url`")
        if not (self.priced or self.local):
            raise ValueError(
                "a model that is not on this machine needs a `price`, so that the money cap works; "
                "write `price: {input: …, output: …}` per million tokens, or `price: 0`"
            )
        if self.max_output_tokens and self.max_output_tokens >= self.context_size:
            raise ValueError("`max_output_tokens` leaves no room for a prompt; lower it, or raise `context_size`")
        return self


class OpenAISettings(ServerSettings):
    """Any server with a Chat Completions API."""

    reserved = frozenset(
        {"model", "messages", "stream", "stream_options", "response_format", "tools", "n"}
        | {"max_tokens", "max_completion_tokens"}
    )

    kind: Literal["openai"] = Field(description="Any server with a Chat Completions API.")
    base_url: ServerUrl = Field(description="The URL before `/chat/completions`. It usually ends in `/v1`.")
    price_per_minute: Amount | None = Field(None, description="For `audio`, where it is not billed by tokens.")

    @property
    def priced(self) -> bool:
        only_hears = self.capabilities == (Capability.AUDIO,)
        return self.price is not None or (only_hears and self.price_per_minute is not None)

    def build(self, name: str, site: Site) -> Substrate:
        from cogg.substrates.servers.openai import OpenAI

        return OpenAI(name, self, site)


class OllamaSettings(ServerSettings):
    """Ollama, through its own API."""

    reserved = frozenset({"model", "messages", "stream", "format", "tools", "num_ctx", "num_predict", "truncate"})

    kind: Literal["ollama"] = Field(description="Ollama, through its own API.")
    base_url: ServerUrl = Field("http://127.0.0.1:11434", description="The URL before `/api/chat`.")
    parameters: dict[str, JsonValue] = Field(
        default_factory=dict, description="`think`, `keep_alive`, and model options such as `temperature`."
    )

    @field_validator("capabilities")
    @classmethod
    def _is_deaf(cls, capabilities: tuple[Capability, ...]) -> tuple[Capability, ...]:
        if Capability.AUDIO in capabilities:
            raise ValueError("`audio` needs a transcription server (`kind: openai`) or a function (`kind: python`)")
        return capabilities

    def build(self, name: str, site: Site) -> Substrate:
        from cogg.substrates.servers.ollama import Ollama

        return Ollama(name, self, site)
