"""The span of an observed generator has the last value that it yielded as its output, but not if it is async.

Its metrics then have no answer to judge. Here an async generator's span gets that value too.
"""

from typing import Any

from deepeval_ext.patching import Call, Patch, Seam


async def _keep_the_value(call: Call) -> Any:
    stream = call.instance
    stream._observer.result = value = await call.proceed()
    return value


PATCH = Patch(
    name="streamed_output",
    purpose="An async generator's span has an output, as a sync one's does",
    seams=(Seam("_ObservedAsyncGenIter.__anext__", _keep_the_value, within="tracing", since="3.9.7"),),
)
