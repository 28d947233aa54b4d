"""The log of `cogg up` as JSON Lines. A line holds names, ids, codes and numbers, never what anyone said."""

import json
import logging

from cogg.kernel import clock

REQUESTS = "cogg.requests"


def fields(event: str, **values: object) -> dict[str, object]:
    """The `extra` of a logging call."""
    return {"fields": {"event": event, **{key: value for key, value in values.items() if value is not None}}}


class JsonLines(logging.Formatter):
    """It leaves out tracebacks, which may quote a message."""

    def format(self, record: logging.LogRecord) -> str:
        at = clock.moment(round(record.created * clock.SECOND)).isoformat(timespec="milliseconds")
        head = {"at": at, "level": record.levelname.lower(), "event": "note"}
        return json.dumps(head | getattr(record, "fields", {}) | {"message": record.getMessage()})
