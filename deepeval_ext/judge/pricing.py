"""What a call cost, by the price list that ships with genai-prices."""

import operator
import time
from decimal import Decimal
from functools import lru_cache

from langchain_core.messages.ai import UsageMetadata

_FLAT_UP_TO = 30_000
"""Tokens. Larger calls may fall in a dearer tier, and are looked up one by one."""


def output_tokens(usage: UsageMetadata) -> int:
    """Including those spent on thinking, which are billed, but which ChatVertexAI counts only in the total."""
    return max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])


def cost(provider: str, model: str, usage: UsageMetadata) -> float | None:
    """US dollars, or None if this provider has no listed price for the model."""
    details = usage.get("input_token_details", {})
    read, written = details.get("cache_read") or 0, details.get("cache_creation") or 0
    counts = usage["input_tokens"] - read - written, read, written, output_tokens(usage)
    rates = _flat_rates(provider, model, int(time.time() // 60))  # some prices change with the time of day
    if rates and min(counts) >= 0 and sum(counts) <= _FLAT_UP_TO:
        return float(sum(map(operator.mul, rates, counts)))
    price = _listed_price(provider, model, *counts)
    return None if price is None else float(price)


@lru_cache(maxsize=64)
def _flat_rates(provider: str, model: str, _minute: int) -> list[Decimal] | None:
    """The price of one token of each kind, if a call's price is just their sum. Looking a price up is slow."""
    rates = []
    for kind in range(4):
        one, many = (_listed_price(provider, model, *(n * (at == kind) for at in range(4))) for n in (1, _FLAT_UP_TO))
        if one is None or many != one * _FLAT_UP_TO:  # unlisted, tiered, or with a fee per request
            return None
        rates.append(one)
    return rates


def _listed_price(provider: str, model: str, *counts: int) -> Decimal | None:
    import genai_prices  # takes a second to load, which a suite with no LangChainModel need not spend

    fresh, read, written, output = counts
    billed = genai_prices.Usage(
        input_tokens=fresh + read + written, output_tokens=output, cache_read_tokens=read, cache_write_tokens=written
    )
    try:
        return genai_prices.calc_price(billed, model, provider_id=provider).total_price
    except (LookupError, ValueError):  # ValueError: the provider's counts contradict each other
        return None


def load_prices(provider: str, model: str) -> None:
    """Read the price list now, so that the first async call does not stall its event loop on it."""
    cost(provider, model, UsageMetadata(input_tokens=0, output_tokens=0, total_tokens=0))
