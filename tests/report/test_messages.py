import json
from enum import Enum

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from deepeval_ext.report.messages import last_message

TEXT = "It's <b>発送済み</b>\n\"AIMessage(content='no')\""


class Reason(Enum):
    STOP = 1


@pytest.mark.parametrize(
    "last",
    [
        AIMessage(TEXT, response_metadata={"finish": Reason.STOP, "client": object()}),
        AIMessage([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": TEXT}]),
        {"role": "assistant", "content": TEXT},
        ("assistant", TEXT),
    ],
    ids=["objects in it", "blocks", "dict", "tuple"],
)
def test_the_last_message_is_found_in_the_repr_of_a_state(last):
    assert last_message(str({"step": 2, "messages": [HumanMessage("q"), last]})) == TEXT


def test_the_last_message_is_found_in_json():
    state = {"messages": [{"content": "q"}, {"content": TEXT, "name": None}]}
    assert last_message(state) == last_message(json.dumps(state)) == TEXT


@pytest.mark.parametrize(
    "other",
    [
        "plain",
        "{'messages': [",
        "{'messages': []}",
        "{'messages': [" + "[" * 999,
        {"messages": 3},
        {"messages": [{}]},
        5,
    ],
    ids=lambda value: str(value)[:20],
)
def test_anything_else_has_none(other):
    assert last_message(other) is None
