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


def _fit_an_older_confident_trace(setup):
    """The one that requirements/overrides.txt allows lacks a keyword, and the means for automatic tracing."""
    if not hasattr(setup, "start_automatic_tracing"):
        return
    import confident_trace

    if "global_provider" not in inspect.signature(init := confident_trace.init).parameters:
        confident_trace.init = lambda *args, global_provider=False, **kwargs: init(*args, **kwargs)
        setup.start_automatic_tracing = lambda: lambda: None


with suppress(ImportError):
    import wrapt

    wrapt.register_post_import_hook(_fit_an_older_confident_trace, "deepeval.tracing.otel.setup")
