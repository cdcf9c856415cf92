"""What a call cost, by the price list that ships with genai-prices."""

from langchain_core.messages.ai import UsageMetadata


def output_tokens(usage: UsageMetadata) -> int:
    """Including those spent on thinking, which are billed, but which ChatVertexAI counts only in the total."""
    return max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])


def cost(provider: str, model: str, usage: UsageMetadata) -> float | None:
    """US dollars, or None if this provider has no listed price for the model."""
    import genai_prices  # takes a second to load, which a suite with no LangChainModel need not spend

    details = usage.get("input_token_details", {})
    billed = genai_prices.Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=output_tokens(usage),
        cache_read_tokens=details.get("cache_read") or 0,
        cache_write_tokens=details.get("cache_creation") or 0,
    )
    try:
        return float(genai_prices.calc_price(billed, model, provider_id=provider).total_price)
    except (LookupError, ValueError):  # ValueError: the provider's counts contradict each other
        return None


def load_prices(provider: str, model: str) -> None:
    """Read the price list now, so that the first async call does not stall its event loop on it."""
    cost(provider, model, UsageMetadata(input_tokens=0, output_tokens=0, total_tokens=0))
