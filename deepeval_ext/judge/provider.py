"""Whose API a chat model speaks, and who answers it."""

from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

_PLACE = ("base_url", "endpoint_url", "api_endpoint", "project", "location", "region_name", "deployment_name")
_VERTEX_TIER_HEADER = "x-vertex-ai-llm-shared-request-type"


@dataclass(frozen=True)
class Provider:
    client: str
    """LangChain's name for the client, such as "openai" for `ChatOpenAI`, wherever it is pointed."""
    company: str | None
    """Who serves the model, by a name that genai-prices can look up. None for an unknown endpoint."""
    tier: str | None
    """The service tier that the chat model asks for."""


def provider_of(chat_model: BaseChatModel, client: str) -> Provider:
    return Provider(client, _company(chat_model, client), _tier(chat_model))


def _company(chat_model: BaseChatModel, client: str) -> str | None:
    # It takes a second to load: too long for a suite with no LangChainModel, and for an event loop to wait.
    from genai_prices.data_snapshot import get_snapshot

    price_list = get_snapshot()
    if declared := (chat_model.metadata or {}).get("ls_provider"):
        return str(declared)
    # Many servers speak these two APIs. The SDK knows the endpoint, wherever it was set.
    if not client.startswith(("openai", "anthropic")) or not (endpoint := _endpoint(chat_model)):
        return client
    try:
        return price_list.find_provider(None, None, endpoint).id
    except LookupError:
        return None


def sdk_of(chat_model: BaseChatModel) -> Any:
    """The client of OpenAI's or Anthropic's own package that is behind a chat model."""
    return getattr(chat_model, "root_client", None) or getattr(chat_model, "_client", None)


def _endpoint(chat_model: BaseChatModel) -> str:
    return str(getattr(sdk_of(chat_model), "base_url", ""))


def quota_of(chat_model: BaseChatModel, model: str) -> int:
    """Equal for chat models that ask the same model at the same place, on the same account."""
    settings = vars(chat_model)
    keys = [value for value in settings.values() if type(value) is SecretStr]
    return hash((type(chat_model), model, _endpoint(chat_model), *keys, *(str(settings.get(name)) for name in _PLACE)))


def _tier(chat_model: BaseChatModel) -> str | None:
    headers = {name.lower(): value for name, value in (getattr(chat_model, "additional_headers", None) or {}).items()}
    return getattr(chat_model, "service_tier", None) or headers.get(_VERTEX_TIER_HEADER)
