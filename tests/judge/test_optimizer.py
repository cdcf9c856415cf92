"""DeepEval's prompt optimiser, which the layer does not patch but whose metrics it copies."""

import pytest
from deepeval.dataset import Golden
from deepeval.evaluate.configs import AsyncConfig
from deepeval.optimizer import PromptOptimizer
from deepeval.optimizer.algorithms import GEPA
from deepeval.prompt import Prompt
from harness import Says
from providers import StandIn, chat_model, plausible

from deepeval_ext import LangChainModel


@pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
def test_gepa_finds_the_prompt_that_a_metric_with_a_renamed_argument_wants(run_async):
    with StandIn(lambda request: plausible(request, revised_prompt="Offer green tea.")) as server:
        optimizer = PromptOptimizer(
            model_callback=lambda prompt, golden: prompt.text_template,
            metrics=[Says("green tea")],
            optimizer_model=LangChainModel(chat_model("google_ai", server.url)),
            algorithm=GEPA(iterations=1, pareto_size=1, random_seed=1, reflection_model=None, mutation_model=None),
            async_config=AsyncConfig(run_async=run_async),
        )
        best = optimizer.optimize(Prompt(text_template="Offer milk."), [Golden(input="q1"), Golden(input="q2")])
    assert best.text_template == "Offer green tea."
    assert optimizer.optimization_report.accepted_iterations[0].before == 0
