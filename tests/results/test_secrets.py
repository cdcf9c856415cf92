"""Two tables, of what must go and what must stay. Every rule is held against both."""

import base64
import collections
import json
import random
import re
import string
import types

import pytest
from genai_prices.data import providers
from pydantic import SecretStr

from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json, params_to_json, to_json

TEXT, DATA, ADDED, PARAMS = Strictness
TOKEN = "Zq1x7GONE2Vb9Tr4Kp8Wn3Hd"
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
    (ADDED, {"key": RANDOM}),
    (ADDED, {"deepl_key": f"{RANDOM}:fx", "licence_key": "GONE-1234-5678-9012"}),
    (ADDED, {"token": "GONE"}),
    (ADDED, {"elastic_auth": "GONE"}),
    (ADDED, {"said": "use GONE-1234 here", "password": "GONE-1234"}),
    (ADDED, "ConnectionError: could not log in with api_key=GONE"),
    (ADDED, {"login": ("bob", "GONE"), "db_login": ["bob", "GONE"]}),
    (ADDED, {"auth_header": "Token GONE"}),
    (PARAMS, {"header": f"Token {TOKEN}", "keys": [TOKEN], "account": ("bob", TOKEN)}),
    (PARAMS, {TOKEN: "admin", RANDOM: "guest"}),
    (PARAMS, ["grade", "--api-key", "GONE", "--strict"]),
    (PARAMS, "grade --password GONE --strict"),
    (PARAMS, f"https://hooks.example/services/T0123/B0456/{TOKEN}"),
    (PARAMS, f"https://chat.example/bot123456:AA{TOKEN}/sendMessage"),
    (PARAMS, f"トークンは{TOKEN}です"),
    (PARAMS, "wJa1rXUtnF3MI/GONE7+bPxRf9CYk2Lm/q8Zw=="),
    (PARAMS, "acme_live_x9K2mQ7vB1nR8tW3-GONE_c4"),
    (PARAMS, "7K2Q9ZX41AGONE3C8M5T6W0R"),
]

# (up to which strictness, a value that is ordinary)
MUST_STAY = [
    (PARAMS, ["How to reset your password", "Open Settings, then Security."]),
    (PARAMS, ["password", "smoke"]),
    (PARAMS, "To reset your password: open Settings."),
    (PARAMS, "ssh://git@example.com/a.git?key=PROJ-12"),
    (PARAMS, "https://example.comまたはinfo@example.comへ"),
    (PARAMS, "https://example.com:8080/@shop?page=2&to=a@b.jp"),
    (PARAMS, "Use Bearer authentication with a task-specific-fine-tuning-recipe"),
    (PARAMS, "pip install sk-learn-compatible-estimators, then hf_hub_download_directory_name"),
    (ADDED, "commit 9d6c9e5f31e394690f2d0b913703c8986d28118dc, ID 0f3a9c7e-55d1-4b6e-9a70-3c1e2b7d8f00"),
    (ADDED, "-----BEGIN PUBLIC KEY-----MIIEvQIBADANBgkqhkiG9w0"),
    (PARAMS, {"key": "answer", "max_tokens": 5, "eos_token": "</s>", "tokenizer": "bert", "secretary": "Sato"}),
    (PARAMS, {"key": "retrieval_context_summary", "s3_key": "datasets/2024q1v2/eval.json"}),
    (PARAMS, {"password_hint": "a pet", "contains_secret": "no", "first_pass": "draft", "pass": "yes"}),
    (ADDED, {"next_page_token": "CiAKGjBpNDd2Nmp2Zml2cXRw"}),
    (PARAMS, {"login": "sato", "keys": ["name", "age"], "author": "Sato", "forgot_password": "yes"}),
    (PARAMS, ["gpt-4o-mini-2024-07-18", "ft:gpt-4o-2024-08-06:acme:support:9xKq2LmZ", "o3-mini", "gpt-oss-120b"]),
    (PARAMS, ["claude-3-5-sonnet-20241022", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-opus-4@20250514"]),
    (PARAMS, ["models/gemini-2.5-flash-preview-05-20", "projects/shop-123456/locations/asia-northeast1/models/gemma3"]),
    (PARAMS, ["meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8", "llama3.1:8b-instruct-q4_K_M", "grok-4-0709"]),
    (PARAMS, ["mistralai/Mixtral-8x22B-Instruct-v0.1", "Qwen/Qwen3-235B-A22B-Instruct-2507", "command-r7b-12-2024"]),
    (PARAMS, ["deepseek-ai/DeepSeek-R1-0528", "amazon.nova-pro-v1:0", "accounts/fireworks/models/llama-v3p1-405b"]),
    (PARAMS, ["sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M", "elyza/Llama-3-ELYZA-JP-8B"]),
    (PARAMS, ["/srv/evals/2024Q3/goldenAnswersV2.jsonl", r"C:\Users\sato\Documents\評価\run_20240105T093000Z.csv"]),
    (PARAMS, ["https://shop-jp.openai.azure.com/openai/deployments/gpt4o?api-version=2024-08-01-preview"]),
    (
        PARAMS,
        ["s3://acme-evals-ap-northeast-1/v2/part-00017.parquet", "https://ja.wikipedia.org/wiki/%E6%97%A5%E6%9C%AC"],
    ),
    (PARAMS, [r"^[A-Za-z0-9+/]{20,}={0,2}$", r"\d{3}-\d{4}", r"(?i)\b(?:refund|return)s?\b", "[0-9a-fA-F]{8}"]),
    (
        PARAMS,
        "返品は商品到着後14日以内に、注文番号ＡＢ１２３４５６７８９０ＣＤを添えてiPhone15ProMaxの窓口へご連絡ください。",
    ),
    (PARAMS, ["B08N5WRWNW", "WH-1000XM5", "UN55TU7000FXZA", "MQ9G3LL/A", "4901234567894", "978-4-06-519981-4"]),
    (PARAMS, ["1Z999AA10123456784", "1HGCM82633A004352", "DE89370400440532013000", "ORD-2024-000123456789"]),
    (
        PARAMS,
        ["getHTTPResponseCode2xx", "XMLHttpRequestV2", "parseISO8601DateTimeUTC", "utf8ToBase64Url", "MAX_RETRIES"],
    ),
    (
        PARAMS,
        ["internationalization", "ContextualRelevancyMetric", "test_refund_within_14_days", "sha256WithRSAEncryption"],
    ),
    (PARAMS, [["grade", "--key", "answer", "--max-tokens", "64"], "Does it explain the --password option?"]),
    (DATA, {"prior_authorization": "PA-2024-0012", "author_credentials": "MD, PhD", "favourite_cookie": "oat"}),
    (DATA, {"token": "お茶", "idempotency_key": "7fK2q9Zx41aB3c"}),
    (DATA, 'connect(host="db", password=password)\npassword=input()'),
    (TEXT, '{"password": "is forgotten"}'),
]
CONVERTERS = {
    TEXT: lambda value: case_to_json(value, Secrets(), TEXT),
    DATA: lambda value: case_to_json(value, Secrets()),
    ADDED: lambda value: to_json(value, Secrets()),
    PARAMS: lambda value: params_to_json({"given": value}, Secrets(), PARAMS)["given"],
}
as_a_param = CONVERTERS[PARAMS]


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


def test_no_model_in_the_price_list_has_a_random_name():
    names = [model.id for provider in providers for model in provider.models]
    assert len(names) > 500 and [name for name in names if as_a_param(name) != name] == []


@pytest.mark.parametrize(
    ("alphabet", "length"),
    [
        (string.ascii_letters + string.digits, 24),
        (string.ascii_letters + string.digits + "+/", 40),
        (string.ascii_letters + string.digits + "-_", 43),
        (string.ascii_lowercase + string.digits, 32),
        (string.ascii_uppercase + "234567", 32),
        ("0123456789abcdef", 32),
    ],
)
def test_nearly_every_generated_key_is_masked_among_the_params(alphabet, length):
    dice = random.Random(0)
    keys = ["".join(dice.choices(alphabet, k=length)) for _ in range(500)]
    assert sum("***" in as_a_param(key) for key in keys) >= 490


def test_a_long_token_has_a_hash_that_keeps_namesakes_apart():
    tokens = [TOKEN, f"{TOKEN}2", "0f3a9c7e-55d1-4b6e-9a70-3c1e2b7d8f00", "9d6c9e5f31e394690f2d0b913703c898"]
    shown = [as_a_param(f"https://hooks.example/services/{token}/send") for token in tokens]
    assert all(re.fullmatch(r"https://hooks\.example/services/\*{3}[0-9a-f]{6}/send", each) for each in shown)
    assert (len(set(shown)), as_a_param(TOKEN)) == (4, "***582cdd")


@pytest.mark.parametrize(
    "value", ["Tr0ub4dor3Xq9", base64.b64encode(b"administrator:hunter2").decode(), {"password": TOKEN}], ids=str
)
def test_what_may_be_a_password_has_no_hash_to_check_guesses_against(value):
    assert as_a_param(value) in ("***", {"password": "***"})


def test_a_random_param_is_masked_in_a_message_but_not_in_the_cases_text():
    secrets = Secrets()
    shown = params_to_json({"hook": f"https://hooks.example/{TOKEN}"}, secrets, PARAMS)["hook"]
    assert secrets.mask_message(f"404 for https://hooks.example/{TOKEN}") == f"404 for {shown}"
    assert case_to_json(f"Your code is {TOKEN}", secrets, TEXT) == f"Your code is {TOKEN}"
