import pytest
from asking import Server

import deepeval_ext


@pytest.fixture
def server():
    """One for each test, since the pace that was learnt for an address lasts."""
    deepeval_ext.apply()
    with Server() as server:
        yield server
