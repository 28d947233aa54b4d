"""Taking a port."""

import errno
import os
import socket

from cogg.kernel.failures import CoggError, ConfigError, FailureClass


def listen(host: str, port: int, *, setting: str, otherwise: str = "") -> socket.socket:
    """`setting` is the section of cogg.yaml that named the port."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            action = f"Stop that program, or set `{setting}.port` in cogg.yaml{otherwise}."
            message = f"Port {port} on {host} is taken by another program."
            raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "PORT_TAKEN", message, action=action) from None
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is unknown"
        message = f"Cannot listen on port {port} of {host}: {why}."
        raise ConfigError("CANNOT_LISTEN", message, action=f"Check `{setting}` in cogg.yaml.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit this
    return listener
