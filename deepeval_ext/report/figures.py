"""Numbers as text. None is rounded so far that it seems to contradict its verdict."""

from deepeval_ext.analysis.pairing.t_test import MeanChange

NOTHING = "–"
_EXACT_PLACES = 10  # beyond these, a sum or a product of floats holds only rounding error


def places_apart(value: float, limit: float | None, least: int) -> int:
    """The decimal places that it takes to show on which side of its limit a value lies, as 0.6996 beside 0.7."""
    if limit is None or value == limit:
        return least
    return next((places for places in range(least, 17) if round(value, places) != round(limit, places)), 17)


def number(value: float | None, limit: float | None = None, places: int = 3) -> str:
    if value is None:
        return NOTHING
    places = places_apart(value, limit, 6 if abs(value) < 0.01 else places)
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def percent(share: float | None, limit: float | None = None) -> str:
    """Never 0% or 100% unless it is, which would hide the one case that differs."""
    if share is None:
        return NOTHING
    value = round(100 * share, _EXACT_PLACES)
    places = max(places_apart(value, edge, 1) for edge in (0, 100, limit and round(100 * limit, _EXACT_PLACES)))
    return f"{value:.{places}f}".rstrip("0").rstrip(".") + "%"


def rate(share: float | None, interval: tuple[float, float] | None) -> str:
    return f"{percent(share)} [{percent(interval[0])}, {percent(interval[1])}]" if interval else NOTHING


def money(cost: float | None, limit: float | None = None) -> str:
    if cost is None:
        return NOTHING
    cost = round(cost, _EXACT_PLACES)
    return f"${cost:.{max(places_apart(cost, edge, 2 if cost >= 1 else 4) for edge in (0, limit))}f}"


def score_change(change: MeanChange | None) -> str:
    return _difference(change, 1, "+.3f") if change else ""


def pass_rate_change(change: MeanChange | None) -> str:
    """In points."""
    return _difference(change, 100, "+.1f") if change else ""


def _difference(change: MeanChange, unit: int, form: str) -> str:
    if change.interval is None:
        return format(unit * change.difference, form) if change.difference else "±0"
    difference, low, high = (format(unit * value, form) for value in (change.difference, *change.interval))
    return f"{difference} [{low}, {high}]"


def confidence(alpha: float) -> str:
    return percent(1 - 2 * alpha)
