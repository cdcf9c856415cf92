"""The threshold at which a metric's scores would have agreed best with a person's labels."""

import math
from collections import Counter
from typing import NamedTuple

from deepeval_ext.analysis.pairing.direction import directions
from deepeval_ext.results.case import MetricResult


class BestThreshold(NamedTuple):
    threshold: float
    agreed: int
    """On how many of the labelled results it would have agreed."""
    is_current: bool


def best_threshold(labelled: list[tuple[MetricResult, bool]], results: list[MetricResult]) -> BestThreshold | None:
    """Of those that agree as often, the nearest to the one in use. `results` are all the metric's, labelled or not.

    None unless the scores are graded, their direction is known, and the person both passed and failed some.
    """
    scored = [(result.score, passed) for result, passed in labelled if result.score is not None]
    if len({passed for _, passed in scored}) < 2 or all(result.score in (0, 1, None) for result in results):
        return None
    if len(shown := directions(results)) != 1:
        return None
    [sign] = shown  # turned by this, a higher score is always the better one
    in_use = {sign * result.threshold for result in results if result.threshold is not None}
    counts = Counter((sign * score, passed) for score, passed in scored)
    agreed = sum(passed for _, passed in scored)
    agreed += sum(bool(result.success) == passed for result, passed in labelled if result.score is None)
    candidates, below = [], -math.inf
    for score in sorted({score for score, _ in counts}):
        kept = [threshold for threshold in in_use if below < threshold <= score]
        candidates.append((agreed, min(kept) if kept else _roundest(below, score)))
        agreed += counts[score, False] - counts[score, True]
        below = score
    candidates += [(agreed, threshold) for threshold in in_use if threshold > below]
    most, best = max(candidates, key=lambda each: (each[0], -min(abs(each[1] - used) for used in in_use)))
    return BestThreshold(sign * best + 0.0, most, in_use == {best})


def _roundest(above: float, at_most: float) -> float:
    """A number in the range with few digits, so that the one shown can be typed in and has the same effect."""
    for places in range(1, 16):
        nearest = round(at_most, places)
        if above < (value := nearest if nearest <= at_most else round(nearest - 10**-places, places)):
            return value
    return at_most
