"""Loaded by every Python process that a test starts: refuse any host but this machine."""

import sys

_LOCAL = {None, "", "localhost", "127.0.0.1", b"localhost", b"127.0.0.1", "::1"}


def _refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo" and args[0] not in _LOCAL:
        raise OSError(f"the tests stay on loopback; refused to look up {args[0]!r}")
    if event == "socket.connect" and isinstance(args[1], tuple) and args[1][0] not in _LOCAL:
        raise OSError(f"the tests stay on loopback; refused to connect to {args[1][0]!r}")


sys.addaudithook(_refuse_other_hosts)
