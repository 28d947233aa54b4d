"""Which Prefect server a project has been pointed at, if any."""

import os
from urllib.parse import urlsplit

from cogg.flows.config.runtime import RuntimeSettings
from cogg.schedules.address import HOST, hush


def named_server(runtime: RuntimeSettings) -> str | None:
    return runtime.prefect.api_url or os.environ.get("PREFECT_API_URL") or None


def outside_server(runtime: RuntimeSettings) -> str | None:
    """The user's own server. PREFECT_API_URL is not one when it points at the server that `cogg up` starts."""
    url = named_server(runtime)
    own = (f"{host}:{runtime.prefect.port}" for host in (HOST, "localhost"))
    return None if url and not runtime.prefect.api_url and urlsplit(url).netloc in own else url


def profile_server() -> str | None:
    """The server of Prefect's active profile."""
    hush()
    from prefect.settings import get_current_settings

    return get_current_settings().api.url
