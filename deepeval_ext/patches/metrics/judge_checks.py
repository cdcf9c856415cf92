"""DeepEval scores whatever its judge returns.

GEval turns a score of 85 into 8.5, and a metric that asked for three verdicts scores 1.0 on one "yes", on none, or on
"yes" and two words that it cannot read. Here the judge is asked again, whichever model class it is, and the third such
reply is an error.
"""

from deepeval_ext.patches.metrics import _replies, _scores, _verdicts
from deepeval_ext.patching import Patch

PATCH = Patch(
    name="judge_checks",
    purpose="A score off its scale, or verdicts that do not fit, are asked for again, and never a pass",
    seams=(*_replies.SEAMS, *_scores.SEAMS, *_verdicts.seams()),
)
