"""Two tables, of what must go and what must stay. Every rule is held against both."""

import collections
import json
import types

import pytest
from pydantic import SecretStr

from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json, params_to_json, to_json

TEXT, DATA, OURS = Strictness
RANDOM = "GONE7fK2q9Zx41"
PEM = "-----BEGIN RSA PRIVATE KEY-----\nMIIEGONEvQIBADANBgkq\nAASCGONEBKcwggSjAgE\n-----END RSA PRIVATE KEY-----"


class Slotted:
    __slots__ = ("api_key",)

    def __init__(self, api_key):
        self.api_key = api_key

    def __repr__(self):
        return self.api_key


# (from which strictness on, a value in which "GONE" is part of a credential)
MUST_GO = [
    (TEXT, "鍵はsk-proj-GONE3f9aB7c1D5e2F8a4です"),
    (TEXT, "key: sk-ant-api03-GONEx1-Yz_9Qw3e"),
    (TEXT, "AIzaSyGONE4kD9_x2LmQ7vB1nR8tW3yZ6cF0hJ"),
    (TEXT, "AKIAGONE234567ABCDEF"),
    (TEXT, "ghp_GONE1234abcdEFGH5678ijklMNOP"),
    (TEXT, "xoxb-1234567890-GONEa1B2c3D4e5"),
    (TEXT, "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.GONEsignature"),
    (TEXT, json.dumps({"note": "first line\nsk-GONE1234567890abcdefXYZ"})),
    (TEXT, PEM),
    (TEXT, json.dumps({"type": "service_account", "private_key": PEM})),
    (TEXT, "-----BEGIN PRIVATE KEY-----GONEMIIEvQ"),
    (TEXT, "curl -H 'Authorization: Bearer GONE.a1b2c3'"),
    (TEXT, "postgres://me:GONE@ss@db/x"),
    (TEXT, "postgresql://app:p#ss(GONE)@db/app"),
    (TEXT, "redis://:a/GONE@cache:6379"),
    (TEXT, f"https://{RANDOM}@example.com/a.git"),
    (TEXT, f"https://example.com/v1?alt=json&key={RANDOM}#top"),
    (TEXT, "https://example.com/login?password=GONE"),
    (TEXT, "host=db user=app password=GONE"),
    (TEXT, "password='GONE too' dbname=shop"),
    (TEXT, "Server=tcp:db,1433;Uid=app;Pwd={GONE;1};"),
    (DATA, {"api_key": "GONE"}),
    (DATA, {"x-api-key": "GONE", "accessToken": "GONE", "DB_PASSWORD": "GONE", "OPENAI_KEY_2": "GONE"}),
    (DATA, {"db_pass": "GONE", "pwd": "GONE", "client_secret": "GONE"}),
    (DATA, {"auth": ("user", "GONE")}),
    (DATA, {"headers": {"Cookie": "session=GONE", "Authorization": "GONE"}}),
    (DATA, [("Authorization", "GONE")]),
    (DATA, {"credentials": {"value": "GONE"}}),
    (DATA, {"github_token": RANDOM}),
    (DATA, {"held": SecretStr("GONE")}),
    (DATA, collections.namedtuple("Settings", "api_key")("GONE")),
    (DATA, Slotted("GONE")),
    (DATA, [f"refused {RANDOM}", types.SimpleNamespace(api_key=RANDOM)]),
    (DATA, json.dumps({"api_key": "GONE"})),
    (DATA, json.dumps({"body": json.dumps({"password": "GONE"})})),
    (DATA, repr({"password": "GONE"})),
    (OURS, {"key": RANDOM}),
    (OURS, {"deepl_key": f"{RANDOM}:fx", "licence_key": "GONE-1234-5678-9012"}),
    (OURS, {"token": "GONE"}),
    (OURS, {"elastic_auth": "GONE"}),
    (OURS, {"said": "use GONE-1234 here", "password": "GONE-1234"}),
    (OURS, "ConnectionError: could not log in with api_key=GONE"),
]

# (up to which strictness, a value that is ordinary)
MUST_STAY = [
    (OURS, ["How to reset your password", "Open Settings, then Security."]),
    (OURS, ["password", "smoke"]),
    (OURS, "To reset your password: open Settings."),
    (OURS, "ssh://git@example.com/a.git?key=PROJ-12"),
    (OURS, "https://example.comまたはinfo@example.comへ"),
    (OURS, "https://example.com:8080/@shop?page=2&to=a@b.jp"),
    (OURS, "Use Bearer authentication with a task-specific-fine-tuning-recipe"),
    (OURS, "pip install sk-learn-compatible-estimators, then hf_hub_download_directory_name"),
    (OURS, "commit 9d6c9e5f31e394690f2d0b913703c8986d28118dc, ID 0f3a9c7e-55d1-4b6e-9a70-3c1e2b7d8f00"),
    (OURS, "-----BEGIN PUBLIC KEY-----MIIEvQIBADANBgkqhkiG9w0"),
    (OURS, {"key": "answer", "max_tokens": 5, "eos_token": "</s>", "tokenizer": "bert", "secretary": "Sato"}),
    (OURS, {"key": "retrieval_context_summary", "s3_key": "datasets/2024q1v2/eval.json"}),
    (OURS, {"password_hint": "a pet", "contains_secret": "no", "first_pass": "draft", "pass": "yes"}),
    (OURS, {"next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRw", "author": "Sato", "forgot_password": "yes"}),
    (DATA, {"prior_authorization": "PA-2024-0012", "author_credentials": "MD, PhD", "favourite_cookie": "oat"}),
    (DATA, {"token": "お茶", "idempotency_key": "7fK2q9Zx41aB3c"}),
    (DATA, 'connect(host="db", password=password)\npassword=input()'),
    (TEXT, '{"password": "is forgotten"}'),
]
CONVERTERS = {
    TEXT: lambda value: case_to_json(value, Secrets(), TEXT),
    DATA: lambda value: case_to_json(value, Secrets()),
    OURS: lambda value: to_json(value, Secrets()),
}


@pytest.mark.parametrize(("least", "value"), MUST_GO)
def test_what_must_go_goes(least, value):
    for strictness in list(Strictness)[least:]:
        assert "GONE" not in json.dumps(CONVERTERS[strictness](value)), strictness


@pytest.mark.parametrize(("most", "value"), MUST_STAY)
def test_what_must_stay_stays(most, value):
    for strictness in list(Strictness)[: most + 1]:
        assert CONVERTERS[strictness](value) == value, strictness


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see postgres://me:p@ss@db/x now", "see postgres://me:***@db/x now"),
        ("host=db password=x1 user=app", "host=db password=*** user=app"),
        (f"{PEM} {PEM[:52]} was cut", "*** *** was cut"),
        (f"Before.\n{PEM}\nAfter it, all stays.", "Before.\n***\nAfter it, all stays."),
    ],
)
def test_only_the_credential_goes(text, expected):
    assert Secrets().mask(text, TEXT) == expected


def test_a_secret_of_the_environment_leaves_the_cases_text_only_if_it_is_random(monkeypatch):
    for name, value in {
        "DB_PASSWORD": "postgres",
        "API_KEY": "test-key",
        "PIN_SECRET": "12345678",
        "A_KEY": RANDOM,
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PWD", "/home/somewhere/with/a/long/path")
    secrets = Secrets.of_environment()
    ordinary = ["postgres", "latest-keyboard", "order 9912345678", "/home/somewhere/with/a/long/path"]
    assert case_to_json([*ordinary, f"got {RANDOM}"], secrets, TEXT) == [*ordinary, "got ***"]
    params = {"login": "postgres", "fact": "we use postgres", "item": "latest-keyboard"}
    assert params_to_json(params, secrets) == params | {"login": "***"}


def test_a_secret_among_the_params_is_masked_in_the_others():
    assert params_to_json({"url": f"db/{RANDOM}", "password": RANDOM}, Secrets()) == {
        "url": "db/***",
        "password": "***",
    }
