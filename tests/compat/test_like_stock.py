"""Everyday uses, on any release: whatever works on stock gives the same with the layer.

Stock is the reference, so no row knows which releases have what. `nox -s between` runs this on some that are no pin.
"""

import asyncio
import os
from contextlib import suppress
from functools import partial
from importlib import import_module
from unittest import mock

import builtin_metrics
import deepeval
import pytest
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.metrics import AnswerRelevancyMetric
from harness import Check, answers, evaluate, results
from judges import Scripted
from providers import API_KEY, StandIn
from switches import without

pytestmark = pytest.mark.ci_only


class Mentions(Check):
    def __init__(self, word):
        self.word = word

    def holds(self, test_case):
        if test_case.actual_output == "crash":
            raise OSError("no water")
        return self.word in test_case.actual_output


def verdicts(found):
    return [(data.score, data.success, bool(data.error)) for data in found]


def own_metric(run_async):
    return verdicts(
        results(answers("tea", "milk", "crash"), [Mentions("tea")], run_async=run_async, ignore_errors=True)
    )


def built_in_metric(name, run_async):
    metric = builtin_metrics.build(name, Scripted(), async_mode=run_async)
    return verdicts(results([builtin_metrics.case_for(name)], [metric], run_async=run_async))


def deepevals_own_model(run_async):
    with StandIn() as server, mock.patch.dict(os.environ, OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY=API_KEY):
        metric = AnswerRelevancyMetric(model="gpt-4o-mini", async_mode=run_async)
        return verdicts(results(answers("tea", "milk"), [metric], run_async=run_async))


def assertion(run_async):
    passing, failing = answers("tea", "milk")
    deepeval.assert_test(passing, [Mentions("tea")], run_async=run_async)
    with pytest.raises(AssertionError):
        deepeval.assert_test(failing, [Mentions("tea")], run_async=run_async)


def cached_rerun(run_async):
    run = partial(results, answers("tea", "milk"), run_async=run_async, use_cache=True)
    return [verdicts(run([AnswerRelevancyMetric(model=Scripted(), async_mode=run_async)])) for _ in range(2)]


def observed_app(run_async, as_task=False):
    tracing, configs, outputs = import_module("deepeval.tracing"), import_module("deepeval.evaluate.configs"), []
    vars(tracing.trace_manager).get("traces_to_evaluate", []).clear()  # stock 3.4.0 keeps a sync loop's for the next

    class Noted(Mentions):
        def holds(self, test_case):
            outputs.append(test_case.actual_output)
            return super().holds(test_case)

    @tracing.observe(metrics=[Noted("tea")])
    def brew(order):
        tracing.update_current_span(test_case=answers(order)[0])
        return order

    @tracing.observe()
    def serve(order):
        return brew(order)

    @tracing.observe()
    async def serve_later(order):
        return brew(order)

    dataset = EvaluationDataset(goldens=[Golden(input="tea"), Golden(input="milk")])
    for golden in dataset.evals_iterator(async_config=configs.AsyncConfig(run_async=run_async)):
        if as_task:
            dataset.evaluate(asyncio.create_task(serve_later(golden.input)))
        else:
            serve(golden.input)
    return sorted(outputs)


def contest(run_async):
    metric = builtin_metrics.build("ArenaGEval", Scripted(), async_mode=run_async)
    configs = import_module("deepeval.evaluate.configs")
    settings = {"async_config": configs.AsyncConfig(run_async=run_async)}
    return sum(deepeval.compare([builtin_metrics.case_for("ArenaGEval")], metric, **settings).values())


def saved_dataset(kind):
    golden = Golden(input="緑茶", expected_output="tea", context=["hot", "green"])
    path, dataset = EvaluationDataset(goldens=[golden]).save_as(kind, "saved"), EvaluationDataset()
    getattr(dataset, f"add_goldens_from_{kind}_file")(path)
    return [(each.input, each.expected_output) for each in dataset.goldens]


def printed_results():
    return [result.success for result in evaluate(answers(*["tea", "milk"] * 30), [Mentions("tea")])]


IN_BOTH_MODES = {use.__name__: use for use in (own_metric, deepevals_own_model, assertion, cached_rerun)}
IN_BOTH_MODES |= {use.__name__: use for use in (observed_app, contest)}
# An arena is not for `evaluate()`, and some releases lose an image once it has been measured.
BUILT_IN = [name for name in builtin_metrics.llm_metrics() if "Arena" not in name and "Image" not in name]
IN_BOTH_MODES |= {name: partial(built_in_metric, name) for name in BUILT_IN}
USES = {
    f"{name}-{mode}": partial(use, mode == "async") for name, use in IN_BOTH_MODES.items() for mode in ("sync", "async")
}
USES |= {f"dataset-{kind}": partial(saved_dataset, kind) for kind in ("csv", "json", "jsonl")}
USES |= {"observed_app-tasks": partial(observed_app, True, as_task=True), "printed_results": printed_results}


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    """What each use gives, of those that work."""
    outcomes = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        with without("all"):
            for name, use in USES.items():
                with suppress(Exception):
                    outcomes[name] = use()
    assert {"own_metric-async", "assertion-sync", "GEval-async", "printed_results"} <= outcomes.keys()
    return outcomes


@pytest.mark.parametrize("name", USES)
def test_what_works_on_stock_gives_the_same(on_stock, name):
    if name not in on_stock:
        pytest.skip("it does not work on stock")
    assert USES[name]() == on_stock[name]


def test_each_loop_is_saved_as_a_run_of_its_own(on_stock, saved):
    if "observed_app-async" not in on_stock:
        pytest.skip("this release has no such loop")
    for run_async in (False, True):
        observed_app(run_async)
    assert [len(run["testCases"]) for run in saved()] == [2, 2]


def test_telemetry_is_off():
    assert import_module("deepeval.telemetry").telemetry_opt_out()


SUITE = """
    import deepeval, pytest
    from harness import Says, answers

    @pytest.mark.parametrize("case", answers("tea", "milk"))
    def test_order(case):
        deepeval.assert_test(case, [Says("tea")])
"""


@pytest.mark.parametrize("command", [("pytest",), ("deepeval", "test", "run")], ids=["pytest", "deepeval test run"])
def test_a_suite_saves_its_results(sandbox, command):
    sandbox.write("conftest.py", "import deepeval_ext")
    sandbox.write("test_shop.py", SUITE)
    sandbox.run(*command, "test_shop.py", status=None)
    [run] = sandbox.runs()
    assert [case["success"] for case in run["testCases"]] == [True, False]
