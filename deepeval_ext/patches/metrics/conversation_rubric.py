"""ConversationalGEval shows its rubric to the judge, but asks for 0 to 10 and divides by 10 whatever the rubric says.

The top of a rubric from 0 to 4 scores 0.4. Here the rubric sets the scale, as it does for GEval.
"""

from typing import Any

from deepeval_ext.live.context import current_measurement
from deepeval_ext.patches.metrics._scores import CONVERSATION_SEAMS, conversation_scale
from deepeval_ext.patching import Call, Patch, Seam


def _ask_on_the_rubrics_scale(call: Call) -> Any:
    measurement = current_measurement()
    low, high = conversation_scale(measurement and measurement.metric)
    # The first of each is in the instructions, which come before any text of the user's.
    return (
        call.proceed()
        .replace("from 0 to 10", f"from {low} to {high}", 1)
        .replace("- 0 =", f"- {low} =", 1)
        .replace("- 10 =", f"- {high} =", 1)
    )


_PROMPT = "ConversationalGEvalTemplate.generate_evaluation_results"

PATCH = Patch(
    name="conversation_rubric",
    purpose="ConversationalGEval scores on its rubric's scale",
    seams=(
        Seam(_PROMPT, _ask_on_the_rubrics_scale, within="metrics", since="3.9.7", essential=True),
        *CONVERSATION_SEAMS,
    ),
    since="3.9.7",
    needs=("measurements",),
)
