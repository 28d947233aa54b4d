"""The entries under `tools` in cogg.yaml."""

import re
from abc import abstractmethod
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cogg.kernel.seam.tools import Toolbox
from cogg.kernel.values import Duration, Frozen, Storable
from cogg.substrates.settings import FUNCTION, Site

Text = Annotated[str, Storable]


def _web_address(url: str) -> str:
    if not re.match(r"https?://[^/\s]|\$\{\w+\}", url):
        raise ValueError("it is written like https://example.com/mcp")
    return url


class ToolSettings(Frozen):
    timeout: Duration = Field(timedelta(minutes=1), description="The longest that one call may take.")

    @abstractmethod
    def build(self, name: str, site: Site) -> Toolbox:
        """Make the toolbox. Nothing is imported or started before its first use."""


class FunctionSettings(ToolSettings):
    """A Python function. Its signature gives the schema, and its docstring the description."""

    kind: Literal["python"] = Field(description="A Python function, run in cogg's own process.")
    call: str = Field(
        pattern=FUNCTION, description="`module:function`. The module is looked for beside cogg.yaml first."
    )
    lookup: str | None = Field(
        None,
        pattern=FUNCTION,
        description="`module:function` from an idempotency key to that call's result, or None. Asked after a crash.",
    )

    def build(self, name: str, site: Site) -> Toolbox:
        from cogg.substrates.tools.functions import FunctionTool

        return FunctionTool(name, self, site.root)


class McpSettings(ToolSettings):
    """An MCP server. `${NAME}` in `command`, `env`, `url` and `headers` reads the environment."""

    kind: Literal["mcp"] = Field(description="The tools of an MCP server.")
    command: tuple[Text, ...] = Field(
        (), description="The program and its arguments, for a server on stdio. It starts in the folder of cogg.yaml."
    )
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], Text] = Field(
        default_factory=dict, description="Its environment, beside HOME, LOGNAME, PATH, SHELL, TERM and USER."
    )
    url: Annotated[Text, AfterValidator(_web_address)] | None = Field(
        None, description="The address of a server on Streamable HTTP."
    )
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Text] = Field(
        default_factory=dict, description="Sent with each request to `url`."
    )
    start_timeout: Duration = Field(
        timedelta(seconds=30), description="The longest that the server may take to start and list its tools."
    )
    lookup: str | None = Field(
        None,
        min_length=1,
        description="One of its tools, or a `module:function`, that finds a call's result by its idempotency key.",
    )

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        if self.env if self.url else self.headers:
            raise ValueError("`env` goes with `command`, and `headers` with `url`")
        return self

    def build(self, name: str, site: Site) -> Toolbox:
        from cogg.substrates.tools.servers import ServerTools

        return ServerTools(name, self, site.root)


AnyTool = Annotated[FunctionSettings | McpSettings, Field(discriminator="kind")]
