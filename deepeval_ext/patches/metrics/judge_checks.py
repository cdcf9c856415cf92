"""DeepEval scores whatever its judge returns.

GEval turns a score of 85 into 8.5, and a metric that asked for three verdicts scores 1.0 on one "yes", on none, or on
"yes" and two words that it cannot read. Here the judge is asked again, whichever model class it is, and the third such
reply is an error.

Also refused: a score between 0 and 1 on a longer scale, unless log-probabilities weighted it, and more verdicts than
items, unless all agree. From DeepEval 3.9.7 the next prompt says what was wrong; in 3.9, not where GEval asks for
log-probabilities. `_scores.py` and `_verdicts.py` list the metrics.

Some bad replies look like an honest one about a better case, and still score: a statement too few or too many where the
judge splits a text itself, a violation that RoleAdherence's judge leaves out, and no claims in one window of
TurnFaithfulness.
"""

from deepeval_ext.patches.metrics import _replies, _scores, _verdicts
from deepeval_ext.patching import Patch

PATCH = Patch(
    name="judge_checks",
    purpose="A score off its scale, or verdicts that do not fit, are asked for again, and never a pass",
    seams=(*_replies.SEAMS, *_scores.SEAMS, *_verdicts.seams()),
)
