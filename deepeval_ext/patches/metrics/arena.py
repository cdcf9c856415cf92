"""`compare()` judges nothing with its progress bars off, drops a metric's own template or subclass, and saves no run.

Here it judges as it was asked to, and is saved as a run with a case for each contestant.

A case has the hyperparameter `contestant`, the judge's reason and an equal share of the cost. Its result has no
threshold, since losing is not failing. `ignore_errors` covers every error in an async run too.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from deepeval_ext.calls.tally import totals
from deepeval_ext.errors import NoScoreError
from deepeval_ext.live import context
from deepeval_ext.live.cases import saving
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.hooks.batches import running
from deepeval_ext.live.measuring import judges
from deepeval_ext.live.measuring.outcomes import CaseProgress
from deepeval_ext.live.runs import lifecycle, manager
from deepeval_ext.patches.output._results import as_markup
from deepeval_ext.patching import Call, Patch, Seam, Symbol
from deepeval_ext.patching.twins import twin_seams
from deepeval_ext.results.case import CONTESTANTS
from deepeval_ext.results.values import params_to_json

_DECLARED: dict[str, Any] = {"within": "evaluate.compare", "since": "3.9.7"}
_OPEN_CASE = Symbol("create_api_test_case", **_DECLARED)
_MAKE_RESULT = Symbol("create_arena_metric_data", **_DECLARED)
_LACKS_PARAMS = Symbol("MissingTestCaseParamsError", **_DECLARED)


@dataclass
class _Arena:
    metric: Any = None
    shows_progress: bool = True
    hyperparameters: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """By contestant. As in DeepEval, those that it has in any case hold for all."""
    indexes: Iterator[int] = field(default_factory=count)


def _arena() -> _Arena:
    return batch.state(_Arena) if (batch := context.current_batch()) else _Arena()


def _compare(call: Call) -> Any:
    __tracebackhide__ = True
    with running(batch := lifecycle.batch_of_its_own(call["display_config"])):
        arena = batch.state(_Arena)
        arena.metric, arena.shows_progress = call["metric"], call["display_config"].show_indicator
        for contestant in (each for contest in call["test_cases"] for each in contest.contestants):
            given = (contestant.hyperparameters or {}) | {"contestant": contestant.name}
            plain = {name: str(value) for name, value in given.items() if isinstance(value, str | int | float)}
            arena.hyperparameters[contestant.name] |= plain
        if batch.run and call.was_passed("name"):
            manager.global_manager().get_test_run().identifier = call["name"]
        return call.proceed()


def _execute(call: Call) -> Any:
    """DeepEval starts its tasks only under a progress bar, so it always gets one, which may draw nothing."""
    return call.proceed(show_indicator=True)


def _make_progress(call: Call) -> Any:
    return call.function(*call.args, **call.kwargs, disable=not _arena().shows_progress)


async def _judge(call: Call) -> Any:
    __tracebackhide__ = True
    arena, contest, stocks_copy = _arena(), call["test_case"], call["metric"]
    if not arena.metric:
        return await call.proceed()
    metric, index = copy.copy(arena.metric), next(arena.indexes)
    vars(metric).update(async_mode=False, verbose_mode=stocks_copy.verbose_mode, error=None)
    cases = {each.name: _open(each.test_case, index) for each in contest.contestants}
    winner = error = None
    with judges.fresh_calls(context.current_case()) as caller:
        try:
            winner = await call.proceed(metric=metric, ignore_errors=False, skip_on_missing_params=False)
        except Exception as raised:
            error, metric.error = raised, str(raised)
    metric.evaluation_cost = totals(caller.calls).get("cost", metric.evaluation_cost)
    vars(stocks_copy).update(vars(metric))  # from which DeepEval makes its own results
    is_skipped = call["skip_on_missing_params"] and isinstance(error, _LACKS_PARAMS.value)
    for name, case in cases.items():
        if is_skipped:
            case.state(CaseProgress).unreported[id(metric)] = measurement = Measurement(metric, case.test_case)
            measurement.error = error
        else:
            case.api_case.update_metric_data(_result(metric, name, list(cases), case))
        _save(case, arena.hyperparameters[name])
    if error and not (is_skipped or call["ignore_errors"] or isinstance(error, NoScoreError)):
        raise error
    return winner


def _open(test_case: Any, index: int) -> LiveCase:
    _OPEN_CASE.value(test_case=test_case, index=index)
    case = context.current_case()
    assert case
    return case


def _result(metric: Any, name: str, contestants: list[str], case: LiveCase) -> Any:
    """Losing is not failing, so it has no threshold. The contestants share the cost of the one judgement."""
    params = {key: value for key in ("criteria", "evaluation_steps") if (value := getattr(_arena().metric, key))}
    changes = {
        "threshold": None,
        "success": None if metric.error is None else False,
        "strict_mode": False,
        "evaluation_cost": metric.evaluation_cost and metric.evaluation_cost / len(contestants),
        "input_tokens": None,
        "output_tokens": None,
        "extra": {"params": params_to_json(params, case.secrets), CONTESTANTS: contestants},
    }
    return _MAKE_RESULT.value(metric, name).model_copy(update=changes)


def _save(case: LiveCase, hyperparameters: dict[str, str]) -> None:
    if case.batch.run:
        case.state(CaseProgress).has_an_answer = True
        case.state(saving.OwnHyperparameters).update(hyperparameters)
        saving.save(case, case.api_case)
    case.close()


def _print_winners(call: Call) -> Any:
    return call.proceed(winner_counts=Counter({as_markup(name): wins for name, wins in call["winner_counts"].items()}))


_JUDGING = ("metric", "test_case", "ignore_errors", "skip_on_missing_params")

PATCH = Patch(
    name="arena",
    purpose="`compare()` judges as it was asked to, and is saved as a run",
    seams=(
        Seam("compare", _compare, ("test_cases", "metric", "name", "display_config"), since="3.9.7", essential=True),
        Seam("a_execute_arena_test_cases", _execute, ("show_indicator",), **_DECLARED),
        Seam("Progress", _make_progress, **_DECLARED),
        *twin_seams("_handle_metric_measurement", _judge, *_JUDGING, **_DECLARED),
        Seam("wrap_up_experiment", _print_winners, ("winner_counts",), **_DECLARED),
    ),
    uses=(_OPEN_CASE, _MAKE_RESULT, _LACKS_PARAMS),
    needs=("extra",),
)
