"""DeepEval hands users' text to rich as markup, and shows namesake metrics alike.

`[/INST]` or half an emoji raises, `list[int]` loses its brackets, and three failing `Mentions` cannot be told apart.
Here DeepEval's own printers get copies of the results, with secrets masked, text made safe and namesakes labelled.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import wrapt

from deepeval_ext.live.context import current_batch
from deepeval_ext.live.switches import ASSERT_TEST
from deepeval_ext.live.traces import spans_of
from deepeval_ext.patches.output import _panels
from deepeval_ext.patches.output._markup import as_markup
from deepeval_ext.patches.output._results import changed, labelled, masked, shown
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument
from deepeval_ext.text import printable


def _first_argument(convert: Callable[[str], str], label: bool = True) -> Callable[[Any, Any, Args, Kwargs], Any]:
    def wrapper(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
        if args:
            return wrapped(shown(args[0], convert, label), *args[1:], **kwargs)
        return wrapped(**{name: shown(value, convert, label) for name, value in kwargs.items()})

    return wrapper


def _build_display_elements(wrapped: Any, report: Any, args: Args, kwargs: Kwargs) -> Any:
    truncate, option = (argument(wrapped, args, kwargs, name) for name in ("truncate", "display_option"))
    return _panels.build(report, wrapped, truncate, option)


def _export_to_markdown(wrapped: Any, report: Any, args: Args, kwargs: Kwargs) -> Any:
    results = report.test_results
    report.test_results = shown(results, printable, label=False)
    try:
        return wrapped(*args, **kwargs)
    finally:
        report.test_results = results


class _Described(wrapt.ObjectProxy):  # type: ignore[type-arg]
    def __getattribute__(self, name: str) -> Any:
        if name in ("__name__", "evaluation_model"):
            return as_markup(str(getattr(self.__wrapped__, name)))
        return super().__getattribute__(name)


def _format_metric_description(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    return wrapped(_Described(args[0]), *args[1:], **kwargs) if args else wrapped(**kwargs)


def _folding_table(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """rich cuts a word that is wider than its column, and a label or a Japanese sentence is one word."""
    table = wrapped(*args, **kwargs)
    table.add_column = partial(table.add_column, overflow="fold")
    return table


def _span_results(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval compares the span's status, a string, with an enum, and so shows every span as failed."""
    results = wrapped(*args, **kwargs)
    for result in results:
        result.success = all(data.success is not False for data in result.metrics_data)
    return results


def _print_verbose_logs(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    return wrapped(*(printable(masked(argument(wrapped, args, kwargs, name))) for name in ("metric", "logs")))


def _create_test_result(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """`assert_test` returns nothing, so this result serves only to word its error."""
    result = wrapped(*args, **kwargs)
    batch = current_batch()
    if not (batch and batch.is_assertion) or result.success is not False:
        return result
    spans = spans_of(argument(wrapped, args, kwargs, "api_test_case"))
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
        Seam("TestRunManager.display_results_table", _first_argument(as_markup), takes=("test_run",)),
        Seam("TestRunManager._render_prompts_panels", _first_argument(as_markup), since="3.9.7"),
        Seam(
            f"{_REPORT}._build_display_elements", _build_display_elements, ("truncate", "display_option"), since="4.3.1"
        ),
        Seam(f"{_REPORT}.export_to_markdown", _export_to_markdown, since="4.3.1"),
        Seam("print_test_result", _first_argument(printable), takes=("test_result",)),
        Seam("write_test_result_to_file", _first_argument(printable), takes=("test_result",), since="2.9.7"),
        Seam("format_metric_description", _format_metric_description, takes=("metric",)),
        Seam("print_verbose_logs", _print_verbose_logs, takes=("metric", "logs"), within="metrics"),
        Seam("Table", _folding_table, within="test_run.test_run"),
        Seam("Table", _folding_table, within="evaluate.console_report", since="4.3.1"),
        Seam("extract_span_test_results", _span_results, within="evaluate", since="3.9.7"),
        ASSERT_TEST,
        Seam("create_test_result", _create_test_result, takes=("api_test_case",)),
    ),
)
