"""Sending a notification through Apprise."""

import os
from typing import Any

from cogg.kernel.values import VARIABLE


def problem(url: str) -> str | None:
    """Why this entry of `notify` cannot be used, without showing it, since it may hold a secret."""
    try:
        return None if _service(url) else "it is not a URL that Apprise knows"
    except KeyError as unset:
        return f"the environment variable {unset.args[0]} is not set"


def send(url: str, title: str, text: str) -> bool:
    import apprise

    if problem(url):
        return False
    service = _service(url)
    service.overflow_mode = apprise.OverflowMode.SPLIT
    # Declaring the body as text makes Apprise escape it for services that render HTML.
    return bool(apprise.Apprise(service).notify(text, title, body_format=apprise.NotifyFormat.TEXT))


def _service(url: str) -> Any:
    import apprise

    return apprise.Apprise.instantiate(VARIABLE.sub(lambda it: os.environ[it[1]], url))
