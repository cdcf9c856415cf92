"""Reply models reach each provider in a form that it accepts, and with their meaning."""

import enum
import functools
from typing import Any, Literal

import builtin_metrics
import jsonschema
import pytest
from providers import BEDROCK_LLAMA, from_release, is_older, matrix, plausible
from pydantic import BaseModel, Field, RootModel, create_model

from deepeval_ext import LangChainModel


class Tone(enum.Enum):
    POLITE = "丁寧"
    CURT = "素っ気ない"


class Remark(BaseModel):
    title: str
    default: Tone = Field(description="The prevailing tone")


class Tree(BaseModel):
    children: list["Tree"]


def model_of(annotation, default=...):
    return create_model("返答", value=(annotation, default))


USERS_SHAPES = {
    "one option": (model_of(Literal["only"]), "only"),
    "numeric options": (model_of(Literal[1, 2, 3]), 2),
    "only true": (model_of(Literal[True]), True),
    "required but nullable": (model_of(str | None), None),
    "union with null": (model_of(int | str | None), "x"),
    "free-form dict": (model_of(dict[str, list[int]]), {"a": [1]}),
    "anything": (model_of(Any), {"a": [None]}),
    "tuple": (model_of(tuple[int, str]), [1, "a"]),
    "constrained": (model_of(str, Field(pattern="^A", min_length=2)), "AB"),
    "bounded list": (model_of(list[int], Field(min_length=2, max_length=3)), [1, 2]),
    "fields named like keywords": (model_of(Remark | None), {"title": "t", "default": "丁寧"}),
    "recursive": (model_of(Tree), {"children": [{"children": []}]}),
}


@functools.cache
def distinct_builtin_models():
    def shape(model):
        return str(model.model_json_schema()).replace(model.__name__, "")

    return list({shape(model): model for model in builtin_metrics.reply_models()}.values())


def variations(value):
    """The value with each of its parts in turn replaced or removed."""
    yield from (None, "other", 7.5, True, [], ["a"], {"k": "v"}, {"k": ["v"]})
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: changed} for changed in variations(inner))
    elif isinstance(value, list) and value:
        yield from ([changed] for changed in variations(value[0]))


def faults(validator, reply):
    return {jsonschema.exceptions.best_match([error]).validator for error in validator.iter_errors(reply)}


def skip_if_null_is_lost(provider):
    if provider == "bedrock" and is_older("langchain-aws", "1.10.6"):
        pytest.skip("this ChatBedrockConverse may take null out of a tool's schema")


def test_every_builtin_schema_keeps_its_meaning(server, judge, provider):
    skip_if_null_is_lost(provider)
    assert len(distinct_builtin_models()) > 40
    for model in distinct_builtin_models():
        assert isinstance(judge.generate("Judge.", schema=model), model)
        request = server.requests[-1]
        sample = plausible(request)
        stated, sent = (jsonschema.Draft202012Validator(s) for s in (model.model_json_schema(), request.schema))
        strict = "'strict': True" in str(request.body)
        for reply in variations(sample):
            if sent.is_valid(reply) and not stated.is_valid(reply):
                assert faults(stated, reply) == {"additionalProperties"}, (model, reply)
            elif stated.is_valid(reply) and not sent.is_valid(reply):
                # Strict mode has the judge write null where it could have left a field out, and add no fields.
                assert strict and faults(sent, reply) <= {"required", "additionalProperties"}, (model, reply)


@pytest.mark.parametrize("shape", USERS_SHAPES)
def test_users_schema_gets_through(shape, server, judge, provider):
    model, value = USERS_SHAPES[shape]
    if value is None:
        skip_if_null_is_lost(provider)
    server.reply_with({"value": value})
    assert judge.generate("Judge.", schema=model).model_dump(mode="json") == {"value": value}
    [request] = server.requests
    jsonschema.validate({"value": value}, request.schema)


def test_list_as_the_whole_reply(server, judge):
    server.reply_with("[1, 2]")
    assert judge.generate("Count.", schema=RootModel[list[int]]).root == [1, 2]


@pytest.mark.parametrize("provider", matrix("anthropic", "bedrock"))
def test_free_form_dict_is_not_closed_by_claudes_structured_output(server, client, provider):
    model, value = USERS_SHAPES["free-form dict"]
    server.reply_with({"value": value})
    LangChainModel(client(provider), method="json_schema").generate("Judge.", schema=model)
    jsonschema.validate({"value": value}, server.requests[0].schema)


def test_constraint_that_gemini_lacks_is_described_and_still_enforced(server, gemini):
    model = model_of(str, Field(pattern="^A", description="A code."))
    server.reply_with({"value": "B"}, {"value": "A"})
    assert gemini.generate("Judge.", schema=model).value == "A"
    assert server.requests[0].schema["properties"]["value"]["description"] == 'A code. {"pattern": "^A"}'


class Courtesy(BaseModel):
    score: int = Field(ge=1, le=5, description="1 is rude, 5 is gracious")


THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


def ask_for_courtesy(server, chat_model, **settings):
    server.reply_with({"score": 4})
    assert LangChainModel(chat_model, **settings).generate("Judge.", schema=Courtesy).score == 4
    [request] = server.requests
    return request


@pytest.mark.parametrize(
    ("provider", "settings"),
    [("ollama", {}), ("openai", {"metadata": None}), ("anthropic", {"metadata": None})],
    ids=["ollama", "server like OpenAI's", "server like Anthropic's"],
)
def test_server_that_may_use_the_schema_only_as_a_grammar_has_it_in_the_prompt_too(server, client, provider, settings):
    request = ask_for_courtesy(server, client(provider, **settings))
    assert request.constraint and "1 is rude, 5 is gracious" in request.prompt


@pytest.mark.parametrize("provider", matrix("google_ai", "legacy_vertex_ai", "openai", "azure", "anthropic", "bedrock"))
def test_provider_that_shows_the_schema_to_its_model_is_not_sent_it_twice(server, client, provider):
    assert ask_for_courtesy(server, client(provider)).prompt == "Judge."


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("settings", [THINKING, {"model": "claude-sonnet-5-5"}], ids=["thinking", "5.5"])
@from_release("langchain-anthropic", "1.7.10")
def test_claude_that_cannot_be_made_to_call_a_tool_is_held_to_the_schema(server, client, settings):
    request = ask_for_courtesy(server, client("anthropic", **settings))
    assert "tools" not in request.body and "1 is rude" in str(request.constraint)


@pytest.mark.ci_only
def test_every_builtin_schema_reaches_claude_when_it_thinks(server, client):
    judge = LangChainModel(client("anthropic", **THINKING))
    assert all(isinstance(judge.generate("Judge.", schema=model), model) for model in distinct_builtin_models())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("provider", "settings"),
    [
        ("bedrock_invoke", {"model": BEDROCK_LLAMA}),
        pytest.param("bedrock_invoke", {"model_kwargs": THINKING}, marks=pytest.mark.ci_only),
        pytest.param("bedrock", {"model": BEDROCK_LLAMA}, marks=pytest.mark.ci_only),
        pytest.param("bedrock", {"additional_model_request_fields": THINKING}, marks=pytest.mark.ci_only),
    ],
    ids=["ChatBedrock, Llama", "ChatBedrock, thinking", "Converse, Llama", "Converse, thinking"],
)
def test_bedrock_model_with_no_forced_tool_is_told_the_schema(server, client, provider, settings):
    request = ask_for_courtesy(server, client(provider, **settings))
    assert request.stated == Courtesy.model_json_schema() and not {"tools", "toolConfig"} & request.body.keys()


@pytest.mark.parametrize(
    ("provider", "settings", "method"),
    [
        ("anthropic", THINKING, "function_calling"),
        ("anthropic", THINKING | {"profile": {"structured_output": False}}, None),
        ("ollama", {}, "function_calling"),
    ],
)
@from_release("langchain-anthropic", "1.7.10")
def test_tool_that_is_only_offered_comes_with_the_schema_in_the_prompt(server, client, provider, settings, method):
    request = ask_for_courtesy(server, client(provider, **settings), method=method)
    assert request.body["tools"] and request.stated == Courtesy.model_json_schema()


def test_method_that_the_client_lacks_is_not_passed_over(client):
    with pytest.raises(ValueError, match="Structured output is not supported"):
        LangChainModel(client("bedrock_invoke", model=BEDROCK_LLAMA), method="json_schema").generate("?", Courtesy)


@pytest.mark.parametrize(
    ("provider", "model", "fault"),
    [
        ("google_ai", model_of(Literal["only"]), "const is not supported"),
        ("vertex_ai", Remark, "allows nothing beside it"),
    ],
)
def test_stand_in_rejects_what_a_plain_adapter_sends(provider, model, fault, client):
    with pytest.raises(Exception, match=fault):
        client(provider).with_structured_output(model).invoke("Judge.")


@pytest.mark.parametrize("provider", matrix("legacy_vertex_ai"))
def test_chat_vertex_ai_is_told_the_order_of_the_fields(server, judge):
    class Reasoned(BaseModel):
        reason: str
        verdict: bool

    judge.generate("Judge.", Reasoned)
    assert server.requests[0].body["generationConfig"]["responseSchema"]["propertyOrdering"] == ["reason", "verdict"]
