import functools

import pytest
from providers import PROVIDERS, StandIn, chat_model, plausible

import deepeval_ext
from deepeval_ext.live.context import Measurement, inside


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
    return functools.cache(lambda provider, **settings: chat_model(provider, _server.url, **settings))


@pytest.fixture
def client(server, _clients):
    """A provider's real client. They are slow to build, so the tests share them."""
    return _clients


@pytest.fixture(params=PROVIDERS)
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
def calls():
    """The calls that the judges report."""
    with inside(measurement := Measurement(None, None)):
        yield measurement.calls
