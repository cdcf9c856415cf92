"""A metric is given the `repr` of a LangGraph agent's whole state, with its tools' results and random IDs.

An agent that says "I don't know" passes a check for what its tool returned. Here it is judged on its final answer. The
step is in the wrappers of `create_api_trace` and of a traced `assert_test`.

The answer is the `structured_response`, or else the text of the last message if that is the model's or a tool's. The
messages' random IDs are then in no prompt or result ID, so cached replies and labels last. Spans with no metrics keep
the state, so a metric that reads the whole trace still sees those IDs, and misses the cache.

Inside an observed function, the answer is what that returns. Any other state is left whole, as its answer could be
under any key.
"""

from deepeval_ext.live.hooks.cases import OPEN_TRACE
from deepeval_ext.patching import Patch

PATCH = Patch(
    name="agent_answers",
    purpose="A LangGraph agent is judged on its final answer, not on its whole state",
    seams=(OPEN_TRACE,),
    needs=("measurements", "observed_calls"),
)
