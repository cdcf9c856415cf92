"""DeepEval hands users' text to rich as markup, and shows namesake metrics alike.

`[/INST]` or half an emoji raises, `list[int]` loses its brackets, and three failing `Mentions` cannot be told apart.
Here DeepEval's own printers get copies of the results, with text made safe and namesakes labelled by their params.
"""

import copy
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

import wrapt

from deepeval_ext.measuring.scopes import setting
from deepeval_ext.patches._cases import spans_of
from deepeval_ext.patches._text import as_markup
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument
from deepeval_ext.results.labels import labels
from deepeval_ext.text import printable

_PRINTED = {"name", "input", "actual_output", "expected_output", "context", "retrieval_context", "role", "content"}
_PRINTED |= {"reason", "error", "evaluation_model", "label", "expected_label", "user_id", "comments", "alias"}
_PRINTED |= {"test_cases", "conversational_test_cases", "metrics_data", "classifications", "turns", "tools_called"}

_asserting = ContextVar("deepeval_ext.asserting", default=False)


def _shown(value: Any, convert: Callable[[str], str], label: bool = True) -> Any:
    """A result, or a list of them, with its text converted. What needs no change is not copied."""
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, list):
        items = [_shown(item, convert, label) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    fields = getattr(value, "__dict__", {})
    changes = {}
    for name in fields.keys() & _PRINTED:
        if (item := fields[name]) is None:
            continue
        if name == "metrics_data" and label:
            item = _labelled(item)
        elif name in ("input", "actual_output") and not isinstance(item, str):
            item = str(item)  # a span's arguments, which DeepEval prints as `str` gives them
        if (new := _shown(item, convert, label)) is not fields[name]:
            changes[name] = new
    return _changed(value, changes) if changes else value


def _labelled(results: list[Any]) -> list[Any]:
    params = [(getattr(data, "extra", None) or {}).get("params") for data in results]
    names = labels([(data.name, p if isinstance(p, dict) else {}) for data, p in zip(results, params, strict=True)])
    if all(data.name == name for data, name in zip(results, names, strict=True)):
        return results
    return [_changed(data, {"name": name}) for data, name in zip(results, names, strict=True)]


def _changed(value: Any, changes: dict[str, Any]) -> Any:
    duplicate = copy.copy(value)
    vars(duplicate).update(changes)
    return duplicate


def _first_argument(convert: Callable[[str], str], label: bool = True) -> Callable[[Any, Any, Args, Kwargs], Any]:
    def wrapper(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
        if args:
            return wrapped(_shown(args[0], convert, label), *args[1:], **kwargs)
        return wrapped(**{name: _shown(value, convert, label) for name, value in kwargs.items()})

    return wrapper


def _build_display_elements(wrapped: Any, report: Any, args: Args, kwargs: Kwargs) -> Any:
    results = report.test_results
    try:
        report.test_results = _shown(results, as_markup)
        group = wrapped(*args, **kwargs)
        if any(case.metrics_data and _labelled(case.metrics_data) is not case.metrics_data for case in results):
            # The panels after the cases' own hold the totals, in which namesakes still add up to one metric.
            report.test_results = _shown(results, as_markup, label=False)
            option = argument(wrapped, args, kwargs, "display_option")
            totals = 1 + sum(not report._should_skip_case(case, option) for case in results)
            group.renderables[totals:] = wrapped(*args, **kwargs).renderables[totals:]
        return group
    finally:
        report.test_results = results


def _export_to_markdown(wrapped: Any, report: Any, args: Args, kwargs: Kwargs) -> Any:
    results = report.test_results
    report.test_results = _shown(results, printable, label=False)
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


def _assert_test(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with setting(_asserting, True):
        return wrapped(*args, **kwargs)


def _create_test_result(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """`assert_test` returns nothing, so this result serves only to word its error."""
    result = wrapped(*args, **kwargs)
    if not _asserting.get() or result.success is not False:
        return result
    spans = spans_of(argument(wrapped, args, kwargs, "api_test_case"))
    on_spans = [
        _changed(data, {"name": f"{data.name} on {span.name}"})
        for span in spans
        for data in _labelled(span.metrics_data or [])
    ]
    return _shown(_changed(result, {"metrics_data": [*(result.metrics_data or ()), *on_spans]}), printable)


PATCH = Patch(
    name="printing",
    purpose="Users' text is printed as text, and namesake metrics are told apart by their params",
    seams=(
        Seam("TestRunManager.display_results_table", _first_argument(as_markup), takes=("test_run",)),
        Seam("TestRunManager._render_prompts_panels", _first_argument(as_markup), optional=True),
        Seam("EvaluationConsoleReport._build_display_elements", _build_display_elements, optional=True),
        Seam("EvaluationConsoleReport.export_to_markdown", _export_to_markdown, optional=True),
        Seam("print_test_result", _first_argument(printable), takes=("test_result",), optional=True),
        Seam("write_test_result_to_file", _first_argument(printable), takes=("test_result",), optional=True),
        Seam("format_metric_description", _format_metric_description, takes=("metric",)),
        Seam("Table", _folding_table, within="test_run.test_run"),
        Seam("Table", _folding_table, within="evaluate.console_report", optional=True),
        Seam("extract_span_test_results", _span_results, within="evaluate", optional=True),
        Seam("assert_test", _assert_test),
        Seam("create_test_result", _create_test_result, takes=("api_test_case",)),
    ),
)
