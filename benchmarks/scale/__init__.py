"""Every Python call, command and route, on a short history and on long ones."""
