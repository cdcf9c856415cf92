"""Loaded by every Python process that a test starts: refuse any host but this machine."""

import inspect
import sys
from contextlib import suppress

_LOCAL = {None, "", "localhost", "127.0.0.1", b"localhost", b"127.0.0.1", "::1"}


def _refuse_other_hosts(event, args):
    if event == "socket.getaddrinfo" and args[0] not in _LOCAL:
        raise OSError(f"the tests stay on loopback; refused to look up {args[0]!r}")
    if event == "socket.connect" and isinstance(args[1], tuple) and args[1][0] not in _LOCAL:
        raise OSError(f"the tests stay on loopback; refused to connect to {args[1][0]!r}")


sys.addaudithook(_refuse_other_hosts)


def _fit_an_older_confident_trace(module):
    """DeepEval 4.3.7 passes a keyword that 0.1.11 lacks, and reads what to trace from the default of another."""
    taken = inspect.signature(init := module.init).parameters

    def fitted(global_provider=False, instrumentations=taken["instrumentations"].default, **settings):
        return init(instrumentations=instrumentations, **settings)

    if "global_provider" not in taken:
        module.init = fitted


with suppress(ImportError):
    import wrapt

    wrapt.register_post_import_hook(_fit_an_older_confident_trace, "confident_trace")
