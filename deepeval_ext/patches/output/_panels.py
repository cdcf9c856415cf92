"""DeepEval 4's panels for a large batch: the first failures in full, the others in a line each, and the totals."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group
from rich.segment import Segment, Segments

from deepeval_ext.patches.output._results import NAMES, as_markup, labelled, masked, shown
from deepeval_ext.patching import Call, OverridingProxy
from deepeval_ext.text import counted, printable

_MOST_CASES_IN_FULL = 50
_FAILURES_IN_FULL = 10


def build(call: Call) -> Any:
    report, option = call.instance, call["display_option"]
    wanted = [result for result in report.test_results if not report._should_skip_case(result, option)]
    in_full = wanted
    if call["truncate"] and len(wanted) > _MOST_CASES_IN_FULL:
        in_full = [result for result in wanted if result.success is False][:_FAILURES_IN_FULL]
    with_captions = OverridingProxy(report, test_results=shown(in_full, as_markup))
    heading_and_cases = call.proceed_with_self(with_captions).renderables[: 1 + len(in_full)]
    # In the totals namesakes add up to one metric, so these are built again, with no captions and no cases.
    bare = shown(report.test_results, as_markup, label=False, printed=NAMES)
    without_cases = OverridingProxy(report, test_results=bare, _should_skip_case=lambda *_: True)
    totals_option = type(option).ALL if wanted else option
    totals = call.proceed_with_self(without_cases, display_option=totals_option).renderables[1:]
    lines = _the_rest(wanted, in_full) if in_full is not wanted else ()
    return Group(*heading_and_cases, Segments([Segment(f"{line}\n") for line in lines]), *totals)


def _the_rest(results: list[Any], in_full: list[Any]) -> Iterator[str]:
    failures = [result for result in results if result.success is False]
    for result in failures[len(in_full) :]:
        failed = [each for each in labelled(result.metrics_data or []) if each.success is False or each.error]
        verdicts = [f"{each.name} {'errored' if each.error else f'scored {each.score}'}" for each in failed]
        labels = getattr(result, "classifications", None) or ()  # DeepEval had these panels before it had classifiers
        verdicts += [f"{each.name} said {each.label}" for each in labels if each.success is False]
        yield " ".join(printable(f"❌ {masked(result.name)}: {', '.join(verdicts)}").split())
    passed = sum(bool(result.success) for result in results)
    no_verdict = len(results) - len(failures) - passed
    yield (
        f"{counted(passed, 'case')} passed{f', and {no_verdict:,} had no verdict' if no_verdict else ''}. "
        "`deepeval-ext report` shows every case in full."
    )
