"""The pass rate that a person would have given a whole run, from their labels on a sample of each verdict."""

from typing import NamedTuple


class Stratum(NamedTuple):
    """The results to which the judge gave one verdict."""

    size: int
    labelled: int
    passed_by_person: int

    @property
    def failed_by_person(self) -> int:
        return self.labelled - self.passed_by_person

    @property
    def lacks_labels(self) -> bool:
        return self.size > 0 and self.labelled == 0


class CorrectedRate(NamedTuple):
    estimate: float
    low: float
    high: float


def corrected_pass_rate(passes: Stratum, failures: Stratum) -> CorrectedRate | None:
    """The mean and central 95% of the Beta that has the mean and variance of w·p₁ + (1−w)·p₀.

    w is the judge's pass rate, and p₁ and p₀ are the person's among its passes and its failures.
    """
    if passes.lacks_labels or failures.lacks_labels:
        return None

    from scipy.special import betaincinv  # slow to import

    w, ww = _moments(passes.size, failures.size)
    (p1, pp1), (p0, pp0) = (_moments(each.passed_by_person, each.failed_by_person) for each in (passes, failures))
    mean = w * p1 + (1 - w) * p0
    variance = ww * pp1 + 2 * (w - ww) * p1 * p0 + (1 - 2 * w + ww) * pp0 - mean**2
    weight = mean * (1 - mean) / variance - 1
    low, high = (float(betaincinv(mean * weight, (1 - mean) * weight, tail)) for tail in (0.025, 0.975))
    return CorrectedRate(mean, low, high)


def _moments(yes: int, no: int) -> tuple[float, float]:
    """E[x] and E[x²] of a share after so many of each outcome, from Jeffreys' prior."""
    a, total = yes + 0.5, yes + no + 1
    return a / total, a * (a + 1) / (total * (total + 1))
