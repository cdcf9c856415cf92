"""Whose API a chat model speaks, and who answers it."""

from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from deepeval_ext.calls.pricing import VERTEX_TIER_HEADER, vendor_at

_PLACE = ("base_url", "endpoint_url", "api_endpoint", "project", "location", "region_name", "deployment_name")
_HTTP_CLIENTS = ("amazon_bedrock", "anthropic", "azure", "google_genai", "ollama", "openai")


@dataclass(frozen=True)
class Provider:
    client: str
    """LangChain's name for the client, such as "openai" for `ChatOpenAI`, wherever it is pointed."""
    vendor: str | None
    """Who serves the model, by a name that genai-prices can look up. None for an unknown endpoint."""
    tier: str | None
    """The service tier that the chat model asks Vertex AI for."""
    is_on_http: bool
    """Its requests are known to pass the hooks, as gRPC's do not."""
    account: int
    """Equal for chat models that ask at the same place, with the same key."""


def provider_of(chat_model: BaseChatModel, client: str) -> Provider:
    # The SDK knows the endpoint, wherever it was set.
    sdk = getattr(chat_model, "root_client", None) or getattr(chat_model, "_client", None)
    endpoint, settings = str(getattr(sdk, "base_url", "")), vars(chat_model)
    headers = {name.lower(): value for name, value in (settings.get("additional_headers") or {}).items()}
    keys = [value for value in settings.values() if type(value) is SecretStr]
    return Provider(
        client,
        _vendor(chat_model, client, endpoint),
        headers.get(VERTEX_TIER_HEADER),
        is_on_http=client in _HTTP_CLIENTS or settings.get("api_transport") == "rest",
        account=hash((client, endpoint, *keys, *(str(settings.get(name)) for name in _PLACE))),
    )


def _vendor(chat_model: BaseChatModel, client: str, endpoint: str) -> str | None:
    if declared := (chat_model.metadata or {}).get("ls_provider"):
        return str(declared)
    is_spoken_by_many = client.startswith(("openai", "anthropic"))
    return vendor_at(endpoint) if is_spoken_by_many and endpoint else client
