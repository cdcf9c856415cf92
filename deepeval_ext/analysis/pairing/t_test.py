"""The paired t-test, which both the gate and the variants use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean


@dataclass(frozen=True)
class MeanChange:
    """How a mean moved over paired cases."""

    cases: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float] | None
    """None where every case moved by the same amount, which leaves no spread to go by."""
    p: float
    """The chance that noise alone makes it this much worse."""
    p_better: float


def paired_change(pairs: Sequence[tuple[float, float]], alpha: float, direction: int = 1) -> MeanChange:
    """A one-sided paired t-test. The interval leaves out zero, on the worse side, just when p is below `alpha`."""
    count = len(pairs)
    differences = [round(after - before, 9) for before, after in pairs]
    mean = fmean(differences)
    before, after = (fmean(side) for side in zip(*pairs, strict=True))
    if min(differences) == max(differences):
        p, p_better = (0.25**count if mean * direction * side < 0 else 1.0 for side in (1, -1))
        return MeanChange(count, before, after, mean, None, p, p_better)

    from scipy.special import stdtr, stdtrit  # slow to import, and an unchanged run does not need it

    error = math.hypot(*(difference - mean for difference in differences)) / math.sqrt(count * (count - 1))
    margin = -float(stdtrit(count - 1, alpha)) * error
    p, p_better = (float(stdtr(count - 1, side * direction * mean / error)) for side in (1, -1))
    # Student's interval knows of no bounds, but a mean of values from 0 to 1 cannot move by more than 1.
    most = 1.0 if min(map(min, pairs)) >= 0 and max(map(max, pairs)) <= 1 else math.inf
    return MeanChange(count, before, after, mean, (max(-most, mean - margin), min(most, mean + margin)), p, p_better)
