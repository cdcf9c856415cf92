import pytest
from providers import StandIn, chat_model, matrix, plausible

import deepeval_ext
from deepeval_ext.live.measuring.judges import replayable_calls


@pytest.fixture(scope="session")
def _server():
    with StandIn() as server:
        yield server


@pytest.fixture
def server(_server):
    deepeval_ext.apply()
    _server.answer = plausible
    _server.requests.clear()
    return _server


@pytest.fixture(scope="session")
def _clients(_server):
    built = {}

    def client(provider, **settings):
        key = provider, repr(settings)
        if key not in built:
            built[key] = chat_model(provider, _server.url, **settings)
        return built[key]

    return client


@pytest.fixture
def client(server, _clients):
    """A provider's real client. They are slow to build, so the tests share them."""
    return _clients


@pytest.fixture(params=matrix())
def provider(request):
    return request.param


@pytest.fixture
def judge(client, provider):
    """A judge on each provider in turn."""
    return deepeval_ext.LangChainModel(client(provider))


@pytest.fixture
def gemini(client):
    return deepeval_ext.LangChainModel(client("google_ai"))


@pytest.fixture
def loop():
    from deepeval.utils import get_or_create_event_loop

    return get_or_create_event_loop()


@pytest.fixture
def calls():
    """The calls that the judges report."""
    with replayable_calls() as caller:
        yield caller.calls
