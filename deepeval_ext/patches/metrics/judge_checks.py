"""DeepEval scores whatever its judge returns.

GEval turns a score of 85 into 8.5, and a metric that asked for three verdicts scores 1.0 on one "yes", on none, or on
"yes" and two words that it cannot read. Here each of those is an error, whichever model class is the judge.
"""

from deepeval_ext.patches.metrics import _replies, _scores, _verdicts
from deepeval_ext.patching import Patch

PATCH = Patch(
    name="judge_checks",
    purpose="A score off its scale, or verdicts that do not fit what was asked, are an error and not a pass",
    seams=(*_replies.seams(), *_scores.seams(), *_verdicts.seams()),
)
