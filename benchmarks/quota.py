"""A run against a loopback quota: its errors, its time ÷ the least that the quota allows, and its refused requests."""

import contextlib
import io
import os
import runpy
import sys
import tempfile
import threading
import time
from pathlib import Path

SUPPORT = Path(__file__).resolve().parents[1] / "tests" / "support"
os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = "YES"
sys.path.insert(0, str(SUPPORT))
runpy.run_path(str(SUPPORT / "site" / "sitecustomize.py"))

from providers import StandIn, chat_model, plausible, too_many  # noqa: E402
from quotas import Bucket, Window  # noqa: E402

CASES, LATENCY = 80, 0.2
MOST_TIME, MOST_REFUSED = 1.25, 0.5


def measure(provider, quota):
    from harness import answers, results

    from deepeval_ext import ContainsMetric, LangChainModel

    turn = threading.Lock()

    def answer(request):
        with turn:
            wait = quota.wait(time.monotonic())
        if wait:
            raise too_many(wait, in_header=provider != "google_ai")
        time.sleep(LATENCY)
        return plausible(request)

    with StandIn() as server, contextlib.redirect_stdout(io.StringIO()):
        metrics = [ContainsMetric("a cat", model=LangChainModel(chat_model(provider, server.url)))]
        results(answers("warm-up"), metrics)
        server.requests.clear()
        server.answer, started = answer, time.perf_counter()
        found = results(answers(*map(str, range(CASES))), metrics, ignore_errors=True)
        seconds = time.perf_counter() - started
    errors = sum(result.error is not None for result in found)
    return errors, seconds, quota.least(CASES) + LATENCY, len(server.requests) - CASES + errors


print("| Client | Quota | Errors | Time ÷ least | Refused ÷ served |\n|---|---|---|---|---|")
missed = False
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for client, provider, name, quota in [
        ("ChatGoogleGenerativeAI", "google_ai", "10 in each 2 s", Window(10, 2)),
        ("ChatOpenAI", "openai", "A bucket of 10, refilled at 5 a second", Bucket(10, 5)),
    ]:
        errors, seconds, least, refused = measure(provider, quota)
        ratios = (
            f"{seconds / least:.2f} ({seconds:.1f} s ÷ {least:.1f} s) | {refused / CASES:.2f} ({refused} ÷ {CASES})"
        )
        print(f"| `{client}` | {name} | {errors} | {ratios} |", flush=True)
        missed |= bool(errors) or seconds > MOST_TIME * least or refused >= MOST_REFUSED * CASES
    os.chdir(SUPPORT)  # Windows cannot remove the working directory
if missed:
    sys.exit(f"The target is no errors, {MOST_TIME}× the least time, and under {MOST_REFUSED} refused for each served")
