"""Taking a port."""

import errno
import os
import socket

from cogg.kernel.failures import CoggError, ConfigError, FailureClass


def take(host: str, port: int, *, setting: str, otherwise: str = "") -> socket.socket:
    """Bind the port. Callers are refused, and not left hanging, until a server listens on it.

    `setting` is the section of cogg.yaml that named the port.
    """
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            action = f"Stop that program, or set `{setting}.port` in cogg.yaml{otherwise}."
            message = f"Port {port} on {host} is taken by another program."
            raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "PORT_TAKEN", message, action=action) from None
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "the host is unknown"
        message = f"Cannot listen on port {port} of {host}: {why}."
        raise ConfigError("CANNOT_LISTEN", message, action=f"Check `{setting}` in cogg.yaml.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # its connections inherit this
    return listener
