"""DeepEval adds a progress bar for each case, and rich redraws all the bars whenever one is added.

Here a new bar waits for rich's own next redraw, a tenth of a second at most, and only a few are shown at once.
"""

from typing import Any

from deepeval_ext.patching import Call, Patch, Seam

_MOST_BARS = 5
"""With a hundred, drawing them takes a quarter of the processor's time."""


def _add_pbar(call: Call) -> Any:
    progress = call["progress"]
    if progress is None:
        return call.proceed()
    was_disabled, progress.disable = progress.disable, True
    try:
        bar = call.proceed()
        if sum(task.visible for task in progress.tasks) > _MOST_BARS:
            progress.update(bar, visible=False)
        return bar
    finally:
        progress.disable = was_disabled


PATCH = Patch(
    name="progress_speed",
    purpose="Progress bars are redrawn by the clock, not for every case",
    seams=(Seam("add_pbar", _add_pbar, takes=("progress",), within="evaluate", since="3.9.7"),),
)
