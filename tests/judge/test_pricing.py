import genai_prices
import pytest

from deepeval_ext.judge.pricing import cost

MODELS = [
    ("openai", "gpt-4.1"),
    ("google", "gemini-2.5-pro"),
    ("anthropic", "claude-sonnet-4-5"),
    ("perplexity", "sonar"),
]


@pytest.mark.parametrize(("provider", "model"), MODELS)
@pytest.mark.parametrize("counts", [(1234, 56, 0, 0), (9000, 70, 4000, 300), (250_000, 70, 1000, 0)])
def test_a_cost_is_the_listed_price_in_any_tier(provider, model, counts):
    sent, received, read, written = counts
    usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
    usage["input_token_details"] = {"cache_read": read, "cache_creation": written}
    billed = genai_prices.Usage(
        input_tokens=sent, output_tokens=received, cache_read_tokens=read, cache_write_tokens=written
    )
    assert cost(provider, model, usage) == float(
        genai_prices.calc_price(billed, model, provider_id=provider).total_price
    )
