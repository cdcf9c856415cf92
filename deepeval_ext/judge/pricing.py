"""What a call used and cost, by the price list that ships with genai-prices."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata

from deepeval_ext.judge.provider import Provider

_STANDARD = (None, "auto", "default", "standard", "on_demand")


class Bill(NamedTuple):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """US dollars, or None if the provider has no listed price for the model on this tier."""


def bill_for(message: AIMessage, provider: Provider, model: str) -> Bill:
    usage: Mapping[str, Any] = message.usage_metadata or {}
    if usage.get("total_cost") == 0:  # how LangChain marks a hit in its own cache
        return Bill(0, 0, 0.0)
    if not usage:
        return Bill()
    # Thinking is billed as output, but ChatVertexAI counts it only in the total.
    output = max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])
    counts = {"input_tokens": usage["input_tokens"], "output_tokens": output, **_prompt_cache_counts(usage)}
    terms = _special_terms(message.response_metadata, provider)
    # The reply names the model behind an alias or an Azure deployment.
    names = filter(None, (message.response_metadata.get("model_name"), model))
    prices = (_listed_price(provider.company, name, counts, terms) for name in names) if provider.company else ()
    return Bill(usage["input_tokens"], output, next((price for price in prices if price is not None), None))


@cache
def has_price(provider: Provider, model: str) -> bool:
    usage = UsageMetadata(input_tokens=1, output_tokens=1, total_tokens=2)
    return bill_for(AIMessage("", usage_metadata=usage), provider, model).cost is not None


def _prompt_cache_counts(usage: Mapping[str, Any]) -> dict[str, int]:
    def total(*kinds: str) -> int:
        # By their endings, because ChatOpenAI puts the tier first: "flex_cache_read".
        return sum(count or 0 for kind, count in usage.get("input_token_details", {}).items() if kind.endswith(kinds))

    by_lifetime = total("5m_input_tokens", "1h_input_tokens")
    return {
        "cache_read_tokens": total("cache_read"),
        "cache_write_tokens": by_lifetime or total("cache_creation"),
        "cache_write_1h_tokens": total("1h_input_tokens"),
    }


def _special_terms(metadata: dict[str, Any], provider: Provider) -> dict[str, str]:
    """The tier and speed that the call was served at, where they are not the standard ones."""

    def within(section: str, key: str) -> Any:
        return metadata[section].get(key) if isinstance(metadata.get(section), dict) else None

    # As OpenAI, Bedrock and Anthropic give it. Not every client passes it on.
    tier = metadata.get("service_tier") or within("serviceTier", "type") or within("usage", "service_tier")
    terms = {"service_tier": tier or provider.tier, "speed": within("usage", "speed")}
    return {name: value for name, value in terms.items() if value not in _STANDARD}


def _listed_price(company: str, model: str, counts: dict[str, int], terms: dict[str, str]) -> float | None:
    import genai_prices  # loaded by now, but not by a suite with no LangChainModel

    try:
        price = partial(genai_prices.calc_price, genai_prices.Usage(**counts), model, provider_id=company)
        standard = price().total_price
        if not terms:
            return float(standard)
        special = price(price_context=terms).total_price
    except (LookupError, ValueError):  # ValueError: the provider's counts contradict each other
        return None
    return None if special == standard else float(special)  # terms that it does not list get the standard price
