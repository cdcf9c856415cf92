"""DeepEval waits for all the cases of an async run under one deadline, little longer than that of a single case.

A long run is cut off however quick each case is. Here that deadline is lifted; each case keeps its own.
"""

from deepeval_ext.patching import Patch, Seam, do_nothing

PATCH = Patch(
    name="run_deadline",
    purpose="Each case has a timeout, but the run as a whole has none",
    seams=(Seam("get_gather_timeout", do_nothing, within="evaluate", since="3.9.7"),),
)
