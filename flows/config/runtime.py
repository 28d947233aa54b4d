"""The `runtime` section of cogg.yaml."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictBool

from cogg.kernel.values import Amount, Duration, Frozen, Positive

Port = Annotated[int, Field(strict=True, ge=1, le=65535)]


def _like(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


_HOST = r"[A-Za-z0-9_.-]{1,253}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*"
Host = Annotated[str, _like(_HOST, "a host is a name or an address, with no scheme and no port")]
Label = Annotated[str, _like(r"[A-Za-z0-9_-]{0,64}", "it holds up to 64 letters, digits, `-` and `_`")]
Url = Annotated[
    str, _like(r"https?://[^\s/@]+(/\S*)?", "it is written like http://127.0.0.1:4200/api, with no password")
]
_VARIABLE = r"\$\{\w+\}"
DatabaseUrl = Annotated[
    str,
    _like(
        rf"{_VARIABLE}|postgres(ql)?(\+\w+)?://([^\s:@/]*(:{_VARIABLE})?@)?(?![^\s@]*password=(?!{_VARIABLE}))[^\s@]*",
        "it is written like postgresql://user:${PASSWORD}@host/database, with the password in that variable",
    ),
]


def _worker_timeout(timeout: timedelta) -> timedelta:
    if not timedelta(seconds=1) <= timeout <= timedelta(days=1):
        raise ValueError("it is between 1s and 1d")
    return timeout


class ApiSettings(Frozen):
    host: Host = Field("127.0.0.1", description="The address that `cogg up` listens on.")
    port: Port = Field(7474, description="Its port.")
    allowed_hosts: tuple[Host, ...] = Field((), description="Other names that it is reached by: a tunnel's or proxy's.")


class PrefectSettings(Frozen):
    port: Port = Field(4200, description="Of the server that `cogg up` starts, on loopback.")
    api_url: Url | None = Field(None, description="Your own server, in place of that one. Default: PREFECT_API_URL.")
    work_pool: Label = Field("cogg", min_length=1, description="The work pool of the deployments.")
    prefix: Label = Field("", description="Goes before each deployment's name, for projects that share a server.")


class RuntimeSettings(Frozen):
    data_dir: str = Field("~/.cogg", min_length=1, description="Where subjects are stored.")
    database: DatabaseUrl | None = Field(
        None, description="A PostgreSQL URL, to store subjects there. `${NAME}` is read from the environment."
    )
    worker_timeout: Annotated[Duration, AfterValidator(_worker_timeout)] = Field(
        "30s", validate_default=True, description="On PostgreSQL, how long a frozen or cut-off process keeps its locks."
    )
    keys_dir: str | None = Field(
        None, min_length=1, description="Holds a folder of signing keys for each subject. Default: in `data_dir`."
    )
    max_subjects: Positive = Field(64, description="The most subjects that this file may declare.")
    max_cost_per_day: Amount = Field(5.0, description="Money in any 24 hours, for all subjects together.")
    semantic: Literal["auto"] | StrictBool = Field(
        "auto",
        description="Embeddings. `auto`: in `cogg recall`, if the `semantic` extra is installed. `true`: in ticks too.",
    )
    orchestrator: Literal["auto", "prefect", "direct"] = Field(
        "auto", description="`auto`: Prefect if `cogg up` runs or PREFECT_API_URL is set, and otherwise plain calls."
    )
    api: ApiSettings = Field(ApiSettings(), description="The HTTP API of `cogg up`.")
    prefect: PrefectSettings = Field(PrefectSettings(), description="Which Prefect server, and under what names.")
