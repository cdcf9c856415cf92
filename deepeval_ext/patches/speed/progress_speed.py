"""DeepEval adds a progress bar for each case, and rich redraws all the bars whenever one is added.

Here a new bar waits for rich's own next redraw, a tenth of a second at most.
"""

from typing import Any

from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument


def _add_pbar(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    progress = argument(wrapped, args, kwargs, "progress")
    if progress is None:
        return wrapped(*args, **kwargs)
    was_disabled, progress.disable = progress.disable, True
    try:
        return wrapped(*args, **kwargs)
    finally:
        progress.disable = was_disabled


PATCH = Patch(
    name="progress_speed",
    purpose="Progress bars are redrawn by the clock, not for every case",
    seams=(Seam("add_pbar", _add_pbar, takes=("progress",), within="evaluate", since="3.9.7"),),
)
