"""Where a Prefect server is, and what must be settled before Prefect is imported. This module does not import it."""

import os
from dataclasses import dataclass, field

HOST = "127.0.0.1"  # of the server that `cogg up` starts
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    auth: str | None = field(default=None, repr=False)  # None: whatever Prefect's own settings hold

    def answers(self, seconds: float = 1) -> bool:
        """Whether anything answers there. It is much cheaper than finding out through Prefect's client."""
        import ssl
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import urlopen

        try:
            with urlopen(f"{self.url.rstrip('/')}/health", timeout=seconds):
                return True
        except HTTPError as refusal:
            with refusal:
                return refusal.code < 500
        except (OSError, ValueError, HTTPException) as error:
            # Prefect has settings of its own for which certificates to trust.
            return isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)


def hush() -> None:
    """Keep Prefect from sending telemetry and from writing to the terminal, unless the environment asks it to."""
    silent = dict.fromkeys(("PREFECT_LOGGING_LEVEL", "PREFECT_INTERNAL_LOGGING_LEVEL"), "CRITICAL")
    for name, value in (NO_TELEMETRY | silent).items():
        os.environ.setdefault(name, value)
