"""Which tests `@pytest.mark.concurrent` runs in threads, and how it stops. It is the same on every DeepEval."""

import signal
import textwrap
import time
from collections import Counter

import pytest

pytestmark = pytest.mark.ci_only

HEAD = """
    import asyncio, os, threading, time, pytest
    from deepeval import assert_test
    from harness import Check, Says, answers

    together = threading.Barrier(3, timeout=60).wait

    def log(*words):
        with open("log", "a") as file:
            file.write(" ".join(map(str, words)) + "\\n")

    def place():
        return "main" if threading.current_thread() is threading.main_thread() else "thread"
"""


def write_tests(sandbox, tests, conftest="import deepeval_ext"):
    sandbox.write("conftest.py", conftest)
    sandbox.write("test_it.py", textwrap.dedent(HEAD) + textwrap.dedent(tests))


def logged(sandbox, topic=""):
    lines = (sandbox.path / "log").read_text().splitlines() if (sandbox.path / "log").exists() else []
    return [line.removeprefix(topic).strip() for line in lines if line.startswith(topic)]


MIXED = """
    from contextvars import ContextVar

    pytestmark = pytest.mark.concurrent(3)
    tenant = ContextVar("tenant")
    running = []

    @pytest.fixture(scope="module", params=["a", "b"])
    def model(request):
        tenant.set(request.param)
        state = {"name": request.param}
        yield state
        state.clear()

    @pytest.mark.parametrize("n", range(6))
    def test_wide(n, model):
        running.append(n)
        log("peak", len(running))
        together()
        time.sleep(0.02)
        running.remove(n)
        log("wide", n, model["name"], tenant.get())

    @pytest.mark.parametrize("n", [
        0,
        pytest.param(1, marks=pytest.mark.skip),
        pytest.param(2, marks=pytest.mark.skipif("1 + 1 == 2", reason="")),
        pytest.param(3, marks=pytest.mark.xfail(run=False)),
        pytest.param(4, marks=pytest.mark.costly),
        pytest.param(5, marks=pytest.mark.xfail(reason="known")),
        6,
        pytest.param(7, marks=pytest.mark.skipif(False, reason="")),
        8,
    ])
    def test_marks(n):
        if n in (0, 5, 6): together()
        if n == 8: pytest.skip()
        log("marks", n)
        assert n != 5

    tries = iter(["milk", "tea"])

    @pytest.mark.flaky(reruns=1)
    @pytest.mark.parametrize("n", range(3))
    def test_rerun(n):
        assert_test(answers(next(tries) if n == 1 else "tea")[0], [Says("tea")])

    @pytest.mark.repeat(3)
    def test_repeat():
        together()
        assert_test(answers("again")[0], [Says()])

    class TestMethods:
        @pytest.mark.parametrize("n", range(3))
        def test_method(self, n):
            self.n = n
            together()
            assert self.n == n

    class TestWithSetup:
        def setup_method(self): self.is_set_up = True

        @pytest.mark.parametrize("n", range(2))
        def test_method(self, n): log("alone", place(), self.is_set_up)

    @pytest.fixture
    def indirect(request): return request.param

    @pytest.fixture(scope="class")
    def of_no_class(): pass

    @pytest.mark.parametrize("n", range(2))
    def test_fixture(n, tmp_path): log("alone", place(), tmp_path.name.startswith("test_fixture"))

    @pytest.mark.parametrize("n", range(2))
    def test_same_fixture(n, tmp_path): pass

    @pytest.mark.parametrize("indirect", range(2), indirect=True)
    def test_indirect(indirect): log("alone", place(), True)

    @pytest.mark.parametrize("n", range(2))
    def test_class_scope(n, of_no_class): log("alone", place(), True)

    @pytest.mark.parametrize("n", range(2))
    def test_request(n, request): log("alone", place(), request.node.name.endswith(f"[{n}]"))

    @pytest.mark.asyncio
    @pytest.mark.parametrize("n", range(2))
    async def test_async(n): log("alone", place(), True)

    @pytest.mark.concurrent(1)
    @pytest.mark.parametrize("n", range(2))
    def test_opted_out(n): log("alone", place(), True)

    @pytest.mark.parametrize("n", range(2))
    def test_returns(n): return n or None

    BAD = [((), {}), ((0,), {}), (("20",), {}), ((True,), {}), ((), {"n": 2})]

    class TestBad:
        @pytest.mark.parametrize("n", [pytest.param(0, marks=pytest.mark.concurrent(*a, **k)) for a, k in BAD])
        def test_bad(self, n): pass
"""
SKIPS_THE_COSTLY = """
    import deepeval_ext, pytest

    def pytest_runtest_setup(item):
        if item.get_closest_marker("costly"): pytest.skip()
"""


@pytest.fixture(scope="module")
def mixed(new_sandbox):
    sandbox = new_sandbox()
    write_tests(sandbox, MIXED, SKIPS_THE_COSTLY)
    return sandbox, sandbox.run("pytest", status=1)


def test_pytest_reports_them_as_it_does_one_at_a_time(mixed):
    _, output = mixed
    assert "42 passed, 4 skipped, 2 xfailed" in output
    assert "5 errors, 1 rerun" in output
    assert "test_it.py::test_returns[1] returned" in output


def test_a_test_has_the_wider_fixtures_of_its_own_parameters(mixed):
    assert sorted(logged(mixed[0], "wide")) == [f"{n} {name} {name}" for n in range(6) for name in "ab"]
    assert max(logged(mixed[0], "peak")) == "3"


def test_a_test_that_pytest_skips_is_not_started(mixed):
    assert sorted(logged(mixed[0], "marks")) == ["0", "5", "6", "7"]


def test_reruns_and_repeats_keep_their_own_cases(mixed):
    [run] = mixed[0].runs()
    assert [(case["name"], case["pytest"].get("repeat")) for case in run["testCases"]] == [
        *((f"test_rerun[{n}]", None) for n in range(3)),
        *((f"test_repeat[{n}-3]", n) for n in (1, 2, 3)),
    ]
    assert [(case["name"], case["actualOutput"]) for case in run["supersededTestCases"]] == [("test_rerun[1]", "milk")]


def test_those_that_cannot_run_together_run_as_ever_and_it_says_why_once(mixed):
    sandbox, output = mixed
    assert logged(sandbox, "alone") == ["main True"] * 14
    for reason in ('"tmp_path" of _pytest', '"indirect" of test_it', '"of_no_class"', '"request"', "they are async"):
        assert output.count(reason) == 1, reason


@pytest.mark.parametrize("given", ["", "0", "'20'", "True", "n=2"])
def test_a_bad_argument_is_an_error(mixed, given):
    assert f"@pytest.mark.concurrent({given}) must be given the number of tests to run at once" in mixed[1]


STOPS = """
    @pytest.fixture(scope="module")
    def app():
        yield
        log("torn down")

    @pytest.mark.concurrent(3)
    @pytest.mark.parametrize("n", range(20))
    def test_n(n, app):
        time.sleep({0: 0.5, 2: 1}.get(n, 0))
        log(n, place())
        assert_test(answers("milk" if n in (0, 4) else "tea")[0], [Says("tea")])
"""


@pytest.mark.parametrize(("option", "started"), [("-x", 3), ("--maxfail=2", 7)])
def test_a_stop_starts_no_more_and_waits_for_those_in_flight(sandbox, option, started):
    write_tests(sandbox, STOPS)
    sandbox.run("pytest", option, status=1)
    *tests, last = logged(sandbox)
    assert (sorted(tests), last) == ([f"{n} thread" for n in range(started)], "torn down")
    assert [case["pytest"].get("outcome") for case in sandbox.cases()][-3:] == ["failed", None, None]


def test_only_the_chosen_tests_run(sandbox):
    write_tests(sandbox, STOPS)
    sandbox.run("pytest", "--setup-only")
    sandbox.run("pytest", "-k", "0 or 4", status=1)
    sandbox.run("pytest", "--lf", status=1)
    assert Counter(logged(sandbox)) == {"0 thread": 2, "4 thread": 2, "10 thread": 1, "14 thread": 1, "torn down": 3}


def test_with_the_debugger_or_without_the_import_no_thread_is_started(sandbox):
    write_tests(sandbox, STOPS)
    assert "because the debugger is on" in sandbox.run("pytest", "--pdb", "-k", "11 or 12")
    write_tests(sandbox, STOPS, conftest="")
    sandbox.run("pytest", "-k", "11 or 12")
    assert logged(sandbox) == ["11 main", "12 main", "torn down"] * 2


def test_ctrl_c_does_not_wait_for_the_threads_and_saves_what_was_measured(sandbox):
    tests = """
        class Hangs(Says):
            async def a_measure(self, test_case, *args, **kwargs):
                await asyncio.sleep(0.1)
                log("hangs")
                await asyncio.sleep(500)

        @pytest.mark.concurrent(2)
        @pytest.mark.parametrize("n", range(9))
        def test_n(n):
            log("started", n)
            if n == 0: time.sleep(500)
            assert_test(answers("tea")[0], [Says("tea"), *[Hangs()] * (n == 2)])
    """
    write_tests(sandbox, tests)
    with sandbox.start("pytest") as process:
        try:
            while not logged(sandbox, "hangs") and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=100)
        finally:
            process.kill()
    [run] = sandbox.runs()
    assert (process.returncode, run["run"]["status"], len(logged(sandbox, "started"))) == (2, "interrupted", 3)
    assert [(case["name"], case["status"]) for case in run["testCases"]] == [
        ("test_n[1]", "passed"),
        ("test_n[2]", "errored"),
    ]


@pytest.mark.parametrize(("distribution", "at_once"), [("load", 2), ("loadfile", 4)])
def test_an_xdist_worker_starts_only_its_own(sandbox, distribution, at_once):
    tests = """
        running = []

        @pytest.mark.concurrent(4)
        @pytest.mark.parametrize("n", range(12))
        def test_n(n):
            running.append(n)
            time.sleep(0.3)
            log(len(running))
            running.remove(n)
            assert_test(answers(str(n))[0], [Says()])
    """
    write_tests(sandbox, tests)
    output = sandbox.run("pytest", "-n", "2", "--dist", distribution)
    assert [(case["name"], case["actualOutput"]) for case in sandbox.cases()] == [
        (f"test_n[{n}]", str(n)) for n in range(12)
    ]
    assert (len(logged(sandbox)), max(logged(sandbox))) == (12, str(at_once))
    assert output.count("--dist loadfile") == (distribution == "load")


def test_a_long_wait_for_a_judge_brings_the_mark_up(sandbox):
    tests = """
        import openai
        from providers import StandIn

        client = openai.OpenAI(api_key="stand-in", base_url=StandIn(lambda _: time.sleep(0.6) or "yes").url + "/v1")

        class Asks(Check):
            def holds(self, test_case):
                return bool(client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "?"}]))

        @pytest.mark.parametrize("n", range(2))
        def test_judged(n): assert_test(answers("tea")[0], [Asks()])

        @pytest.mark.concurrent(1)
        @pytest.mark.parametrize("n", range(2))
        def test_marked(n): assert_test(answers("tea")[0], [Asks()])

        @pytest.mark.parametrize("n", range(2))
        def test_slow_app(n): time.sleep(0.6)
    """
    conftest = "from deepeval_ext.live.pytest_plugin import concurrent; concurrent._SECONDS_WORTH_A_WARNING = 1"
    write_tests(sandbox, tests, conftest)
    assert "concurrent(20)" not in sandbox.run("pytest", "-k", "not test_judged")
    assert sandbox.run("pytest", "-n", "1", "-k", "test_judged").count("s for a judge, one at a time") == 1
