"""DeepEval hands users' text to rich as markup, and shows namesake metrics alike.

`[/INST]` or half an emoji raises, `list[int]` loses its brackets, and three failing `Mentions` cannot be told apart.
Here DeepEval's own printers get copies of the results, with secrets masked, text made safe and namesakes labelled.

Totals and the file keep a metric's bare name. Long words wrap. A failing `assert_test` shows the test and the verdict
without DeepEval's source, and names the span metrics that failed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from deepeval_ext.live.cases.traces import spans_of
from deepeval_ext.live.context import current_batch
from deepeval_ext.live.hooks.batches import ASSERT_TEST
from deepeval_ext.patches.output import _panels
from deepeval_ext.patches.output._results import as_markup, changed, labelled, masked, shown
from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam, Symbol
from deepeval_ext.text import printable


def _showing(name: str, parameter: str, convert: Callable[[str], str], since: str = "0") -> Seam:
    """A printer that is handed a safe copy of one argument."""
    return Seam(
        name, lambda call: call.proceed(**{parameter: shown(call[parameter], convert)}), (parameter,), since=since
    )


def _export_to_markdown(call: Call) -> Any:
    results = shown(call.instance.test_results, printable, label=False)
    return call.proceed_with_self(OverridingProxy(call.instance, test_results=results))


def _format_metric_description(call: Call) -> Any:
    names = {name: as_markup(str(getattr(call["metric"], name))) for name in ("__name__", "evaluation_model")}
    return call.proceed(metric=OverridingProxy(call["metric"], **names))


def _folding_table(call: Call) -> Any:
    """rich cuts a word that is wider than its column, and a label or a Japanese sentence is one word."""
    table = call.proceed()
    table.add_column = partial(table.add_column, overflow="fold")
    return table


def _span_results(call: Call) -> Any:
    """DeepEval compares the span's status, a string, with an enum, and so shows every span as failed."""
    results = call.proceed()
    for result in results:
        result.success = all(data.success is not False for data in result.metrics_data)
    return results


def _print_verbose_logs(call: Call) -> Any:
    return call.proceed(metric=printable(masked(call["metric"])), logs=printable(masked(call["logs"])))


def _create_test_result(call: Call) -> Any:
    """`assert_test` returns nothing, so this result serves only to word its error."""
    result = call.proceed()
    batch = current_batch()
    if not (batch and batch.is_assertion) or result.success is not False:
        return result
    spans = spans_of(call["api_test_case"])
    on_spans = [
        changed(data, {"name": f"{data.name} on {span.name}"})
        for span in spans
        for data in labelled(span.metrics_data or [])
    ]
    return shown(changed(result, {"metrics_data": [*(result.metrics_data or ()), *on_spans]}), printable)


_REPORT = "EvaluationConsoleReport"

PATCH = Patch(
    name="printing",
    purpose="Users' text is printed as text, and namesake metrics are told apart by their params",
    seams=(
        _showing("TestRunManager.display_results_table", "test_run", as_markup),
        _showing("TestRunManager._render_prompts_panels", "prompts", as_markup, since="3.9.7"),
        Seam(f"{_REPORT}._build_display_elements", _panels.build, ("truncate", "display_option"), since="4.3.1"),
        Seam(f"{_REPORT}.export_to_markdown", _export_to_markdown, since="4.3.1"),
        _showing("print_test_result", "test_result", printable),
        _showing("write_test_result_to_file", "test_result", printable, since="2.9.7"),
        Seam("format_metric_description", _format_metric_description, takes=("metric",)),
        Seam("print_verbose_logs", _print_verbose_logs, takes=("metric", "logs"), within="metrics"),
        Seam("Table", _folding_table, within="test_run.test_run"),
        Seam("Table", _folding_table, within="evaluate.console_report", since="4.3.1"),
        Seam("extract_span_test_results", _span_results, within="evaluate", since="3.9.7"),
        ASSERT_TEST,
        Seam("create_test_result", _create_test_result, takes=("api_test_case",)),
    ),
    uses=(Symbol(f"{_REPORT}._should_skip_case", since="4.3.1"),),
)
