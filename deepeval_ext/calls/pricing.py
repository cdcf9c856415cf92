"""What a call used and cost, by the price list that ships with genai-prices, which is slow to load."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply

FREE_VENDOR = "ollama"
VERTEX_TIER_HEADER = "x-vertex-ai-llm-shared-request-type"
_STANDARD = (None, "auto", "default", "standard", "on_demand")
_OPENAI_REGION = re.compile(r"^https://[a-z]{2}\.(?=api\.openai\.com)")


@dataclass(frozen=True)
class KnownJudge:
    """What a `LangChainModel` or one of DeepEval's own model classes declares about the requests that it sends."""

    vendor: str | None = None
    """Who is behind its address, by a name that genai-prices can look up."""
    own_price: Callable[["Usage"], float | None] = lambda usage: None
    """The price by its own settings, which comes before the list's."""


@dataclass
class Usage:
    input_tokens: int
    output_tokens: int
    details: dict[str, Any] = field(default_factory=dict)
    """Tokens that have prices of their own, by genai-prices' names, such as `cache_read_tokens`."""
    terms: dict[str, str | None] = field(default_factory=dict)
    """The `service_tier` and `speed` that it was served at."""


@cache
def start_loading() -> None:
    """So that the price list loads while the first request waits for its reply."""
    threading.Thread(target=_price_list, name="deepeval-ext prices").start()


def _price_list() -> Any:
    import genai_prices  # the package first, or two threads that import its modules can lock each other out
    import genai_prices.data_snapshot

    return genai_prices.data_snapshot.get_snapshot()


def vendor_at(url: str) -> str | None:
    """Who owns an address."""
    if not url.startswith("https://"):
        return None
    try:
        return str(_price_list().find_provider(None, None, _OPENAI_REGION.sub("https://", url)).id)
    except LookupError:
        return None


def vendor_of(request: ModelRequest, judge: KnownJudge | None) -> str | None:
    return (judge and judge.vendor) or request.api.vendor or vendor_at(request.url.partition("?")[0])


def usage_in(request: ModelRequest, reply: Reply) -> Usage | None:
    summary = reply.summary
    if not (counts := _counts_by_genai_prices(request, summary) or _plain_counts(reply)):
        return None
    tier = (
        request.headers.get(VERTEX_TIER_HEADER)
        or request.headers.get("x-amzn-bedrock-service-tier")
        or summary.get("service_tier")
        or _inner(summary, "serviceTier", "type")
        or _inner(summary, "usage", "service_tier")
        or request.fields.get("service_tier")
    )
    terms = {"service_tier": tier, "speed": _inner(summary, "usage", "speed")}
    return Usage(counts.pop("input_tokens", 0), counts.pop("output_tokens", 0), counts, terms)


def price_of(usage: Usage, vendor: str | None, *models: str | None) -> float | None:
    """US dollars for the first of these names that the vendor lists on these terms, or None."""
    if vendor is None or vendor == FREE_VENDOR:
        return None if vendor is None else 0.0
    prices = (_listed_price(usage, vendor, model) for model in models if model)
    return next((price for price in prices if price is not None), None)


def _counts_by_genai_prices(request: ModelRequest, summary: dict[str, Any]) -> dict[str, Any] | None:
    if not request.api.usage_format:
        return None
    provider, flavour = request.api.usage_format
    try:
        _, usage = _price_list().find_provider(None, provider, None).extract_usage(summary, api_flavor=flavour)
    except ValueError:
        return None
    return {name: count for name, count in vars(usage).items() if count and not name.startswith("_")}


def _plain_counts(reply: Reply) -> dict[str, Any] | None:
    """Ollama's, and Bedrock's for a model that has a format of its own."""
    summary, metrics = reply.summary, "amazon-bedrock-invocationMetrics"
    for sent, written in (
        (summary.get("prompt_eval_count", 0), summary.get("eval_count")),
        (_inner(summary, metrics, "inputTokenCount"), _inner(summary, metrics, "outputTokenCount")),
        (reply.headers.get("x-amzn-bedrock-input-token-count"), reply.headers.get("x-amzn-bedrock-output-token-count")),
    ):
        if sent is not None and written is not None:
            return {"input_tokens": int(sent), "output_tokens": int(written)}
    return None


def _inner(fields: dict[str, Any], section: str, name: str) -> Any:
    return fields[section].get(name) if isinstance(fields.get(section), dict) else None


def _listed_price(usage: Usage, vendor: str, model: str) -> float | None:
    import genai_prices

    special_terms = {name: value for name, value in usage.terms.items() if value and value not in _STANDARD}
    try:
        counts = genai_prices.Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, **usage.details)
        price = partial(genai_prices.calc_price, counts, model.removeprefix("models/"), provider_id=vendor)
        standard = price().total_price
        if not special_terms:
            return float(standard)
        special = price(price_context=special_terms).total_price
    except (LookupError, ValueError):  # ValueError: the provider's counts contradict each other
        return None
    return None if special == standard else float(special)  # terms that it does not list get the standard price
