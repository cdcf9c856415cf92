"""Whether a metric's higher or lower scores are the better ones. No file says so, but its verdicts show it."""

from deepeval_ext.results.case import CONTESTANTS, MetricResult

HIGHER, LOWER = 1, -1


def directions(results: list[MetricResult]) -> set[int]:
    """The directions that the results show: none if every score sits on its threshold, both if they conflict."""
    by_passes, by_failures = set(), set()
    for result in results:
        score, threshold = result.score, result.threshold
        if threshold is None and CONTESTANTS in (result.extra or ()):  # a winner scores 1
            return {HIGHER}
        if score is None or threshold is None or score == threshold or result.error is not None:
            continue
        side = HIGHER if score > threshold else LOWER
        if result.success:
            by_passes.add(side)
        elif result.success is False:
            by_failures.add(-side)
    # A metric may fail a good score for a reason of its own, so its passes are the more reliable.
    return by_passes or by_failures


def shared_direction(before: list[MetricResult], after: list[MetricResult]) -> int | None:
    """The direction of two runs of a metric, or None if their scores cannot be compared."""
    old, new = directions(before), directions(after)
    if not old or not new:
        old_thresholds, new_thresholds = ({result.threshold for result in run} for run in (before, after))
        if old_thresholds != new_thresholds:  # as when a strict metric is reversed, and its threshold with it
            old, new = old or _at_the_limit(old_thresholds), new or _at_the_limit(new_thresholds)
    shown = old | new
    return shown.pop() if len(shown) == 1 else None


def _at_the_limit(thresholds: set[float | None]) -> set[int]:
    return {HIGHER} if thresholds == {1} else {LOWER} if thresholds == {0} else set()
