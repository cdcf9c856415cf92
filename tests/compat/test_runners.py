"""The main job under each runner, in real processes."""

import pytest
from harness import RELEASE

SUITE = """
    import os, pytest, deepeval
    from deepeval import assert_test
    from harness import RELEASE, Says, answers, evaluate

    LOGGED = {"model": "m", "prompt template": "t"}
    if RELEASE >= (2, 9):
        deepeval.log_hyperparameters(lambda: LOGGED)
    else:
        deepeval.log_hyperparameters(model="m", prompt_template="t")(dict)

    def test_namesakes():
        assert_test(answers("[/INST] 緑茶")[0], [Says("緑茶"), Says("紅茶"), Says("[/INST]")])

    def test_elsewhere(monkeypatch, tmp_path):
        monkeypatch.chdir(tmp_path)
        assert_test(answers("tea")[0], [Says("tea")], run_async=False)

    def test_evaluate():
        evaluate(answers("tea 1", "tea 2"), [Says("tea")], hyperparameters=LOGGED | {"model": "other"})

    replies = iter(["milk", "tea again"])

    @pytest.mark.flaky(reruns=1)
    def test_rerun():
        assert_test(answers(next(replies))[0], [Says("tea")])

    @pytest.mark.repeat(2)
    def test_repeated():
        assert_test(answers("tea")[0], [Says("tea")])

    @pytest.mark.parametrize("api_key", ["hunter-2"])
    def test_crash(api_key):
        raise ConnectionError(f"the app refused {api_key}")

    @pytest.fixture
    def broken():
        raise OSError("no database")

    def test_fixture(broken):
        pass

    @pytest.mark.xfail
    def test_expected():
        raise OSError
"""
RUNNERS = [
    "pytest suite",
    pytest.param("pytest suite -n 2", marks=pytest.mark.ci_only),
    pytest.param("deepeval test run suite", marks=pytest.mark.ci_only),
    pytest.param("deepeval test run suite -n 2", marks=pytest.mark.ci_only),
]


@pytest.fixture(scope="module", params=RUNNERS)
def ran(request, new_sandbox):
    """(output, run). With workers, the conftest.py is too deep for the controller to load."""
    sandbox = new_sandbox()
    folder = "suite/deep" if "-n" in request.param else "suite"
    sandbox.write(f"{folder}/conftest.py", "import deepeval_ext")
    sandbox.write(f"{folder}/test_shop.py", SUITE)
    output = sandbox.run(*request.param.split(), status=1, PYTEST_ADDOPTS="--junitxml=junit.xml")
    assert "<properties>" not in (sandbox.path / "junit.xml").read_text(encoding="utf-8")  # xunit2 allows none
    [run] = sandbox.runs()
    assert not list((sandbox.path / ".deepeval-ext/journals").iterdir())
    assert output.count(f"Results saved to results/{sandbox.run_files()[0].name}") == 1
    return output, run


def test_every_case_is_saved_once_in_the_order_of_the_tests(ran):
    _, run = ran
    assert [(case["actualOutput"], case["status"], case["pytest"]["outcome"]) for case in run["testCases"]] == [
        ("[/INST] 緑茶", "failed", "failed"),
        *((output, "passed", "passed") for output in ("tea", "tea 1", "tea 2", "tea again", "tea", "tea")),
    ]
    assert (run["run"]["status"], run["testPassed"], run["testFailed"]) == ("complete", 6, 1)


def test_results_say_which_metric_judged_what(ran):
    output, run = ran
    case = run["testCases"][0]
    assert case["pytest"]["nodeId"].endswith("test_shop.py::test_namesakes")
    assert case["metricsData"][1]["extra"] == {"params": {"phrase": "紅茶"}, "at": -1}
    assert 'Says(phrase="紅茶") (score: 0.0' in output


def test_a_rerun_is_set_aside_and_a_repeat_is_numbered(ran):
    _, run = ran
    assert [(case["actualOutput"], case["pytest"]["outcome"]) for case in run["supersededTestCases"]] == [
        ("milk", "rerun")
    ]
    assert [case["pytest"].get("repeat") for case in run["testCases"][-3:]] == [None, 1, 2]


def test_the_run_says_how_its_tests_were_chosen(ran):
    assert ran[1]["run"]["selection"] == {"paths": ["suite"], "options": []}


def test_a_test_that_failed_with_no_case_to_show_for_it_is_listed(ran):
    assert [(test["nodeId"].partition("::")[2], test["outcome"], test["error"]) for test in ran[1]["failedTests"]] == [
        ("test_crash[***]", "failed", "ConnectionError: the app refused ***"),
        ("test_fixture", "error", "OSError: no database"),
    ]


def test_cases_of_an_evaluate_keep_the_hyperparameters_that_differ(ran):
    _, run = ran
    assert run["hyperparameters"]["model"] == "m"
    models = [case.get("hyperparameters", {}).get("model") for case in run["testCases"]]
    assert models == [None, None, "other", "other", None, None, None]


@pytest.mark.ci_only
def test_installed_but_not_imported_it_changes_nothing(sandbox):
    sandbox.write(
        "test_stock.py",
        """
        import sys
        from harness import Says, answers, scores

        def test_stock():
            assert scores(answers("milk"), [Says("tea")]) == [1]
            assert "deepeval_ext" not in sys.modules
        """,
    )
    sandbox.run("pytest")
    assert not (sandbox.path / ".deepeval-ext").exists()


@pytest.mark.ci_only
@pytest.mark.skipif(RELEASE < (3, 9, 9), reason="assert_test does not judge the test's own calls yet")
@pytest.mark.parametrize(
    ("runner", "off", "outcomes"),
    [
        ("deepeval test run", "observed_calls", ["passed"] * 3),
        ("deepeval test run", "", ["failed", "passed", "failed"]),
        ("pytest", "", ["failed", "passed", "failed"]),
    ],
)
def test_assert_test_judges_every_observed_call(sandbox, runner, off, outcomes):
    sandbox.write(
        "test_traced.py",
        """
        import deepeval_ext
        from deepeval import assert_test
        from deepeval.dataset import Golden
        from deepeval.tracing import observe
        from harness import Says

        @observe(metrics=[Says("tea")])
        def brew(order): return order

        def test_two_calls():
            brew("tea"), brew("milk")
            assert_test(golden=Golden(input="both"))

        def test_two_assertions():
            for order in ("tea", "milk"):
                brew(order)
                assert_test(golden=Golden(input=order))
        """,
    )
    output = sandbox.run(*runner.split(), "test_traced.py", status=0 if off else 1, DEEPEVAL_EXT_DISABLE=off)
    assert [case["status"] for case in sandbox.cases()] == outcomes
    assert ("Says on brew (score: 0.0" in output) == (not off)


@pytest.mark.ci_only
@pytest.mark.skipif(RELEASE < (3, 9, 9), reason="assert_test does not judge the test's own calls yet")
@pytest.mark.parametrize("runner", ["pytest", "deepeval test run"])
def test_an_app_that_raises_before_assert_test_keeps_its_case_and_steps(sandbox, runner):
    sandbox.write(
        "test_traced.py",
        """
        import deepeval_ext, pytest
        from deepeval import assert_test
        from deepeval.dataset import Golden
        from deepeval.tracing import observe
        from harness import Says

        @observe()
        def find(order): return {"tea": "tea"}[order]

        @observe(metrics=[Says("tea")])
        def serve(order): return find(order)

        def test_chain():
            from deepeval.integrations.langchain import CallbackHandler
            from langchain_core.runnables import RunnableLambda

            def look_up(state): raise OSError("no database")
            (RunnableLambda(dict) | look_up).invoke({"messages": [("user", "Hi")]}, {"callbacks": [CallbackHandler()]})

        def test_second_call():
            serve("tea")
            assert_test(golden=Golden(input="tea"))
            serve("緑茶")

        @pytest.mark.concurrent(2)
        @pytest.mark.parametrize("golden", [Golden(input="Milk, please", name="milk"), Golden(input="Juice, please")])
        def test_golden(golden): serve("tea"), serve(golden.input[:4])

        @pytest.fixture
        def closing():
            yield
            raise KeyError("soup")

        def test_wrapped(closing):
            try: serve("soup")
            except KeyError: pytest.fail("no soup")

        def test_expected():
            with pytest.raises(KeyError): serve("cake")
            raise OSError("unrelated")

        @pytest.mark.xfail
        def test_known(): serve("pie")
        """,
    )
    sandbox.run(*runner.split(), "test_traced.py", status=1)
    [run] = sandbox.runs()
    if RELEASE >= (4, 3, 7) and runner == "pytest":  # there, LangChain's handler alone starts no trace
        assert run["failedTests"].pop(0)["error"] == "OSError: no database"
    else:
        chain = run["testCases"].pop(0)
        assert (chain["input"], chain["error"].partition(":")[0]) == ("Hi", "look_up raised")
    assert [(c["name"], c["input"], c.get("error"), len(c["trace"]["baseSpans"])) for c in run["testCases"]] == [
        ("test_second_call", "tea", None, 2),
        ("test_second_call", "緑茶", "find raised: '緑茶'", 2),
        ("milk", "Milk, please", "find raised: 'Milk'", 4),
        ("test_golden[golden1]", "Juice, please", "find raised: 'Juic'", 4),
        ("test_wrapped", "soup", "find raised: 'soup'", 2),
    ]
    assert [test["error"] for test in run["failedTests"]] == ["KeyError: 'soup'", "OSError: unrelated"]


@pytest.mark.ci_only
def test_the_upload_works_and_carries_nothing_of_ours(sandbox):
    output = sandbox.python(
        """
        import http.server, json, os, threading, webbrowser

        bodies = []

        class Confident(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                old = {"testRunId": "1", "projectId": "1", "id": "1", "link": "link"}
                reply = json.dumps({"success": True, "data": {"id": "1"}, **old}).encode()
                self.send_response(200)
                self.send_header("content-length", len(reply))
                self.end_headers()
                self.wfile.write(reply)

            do_PUT = do_POST

        server = http.server.HTTPServer(("127.0.0.1", 0), Confident)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        os.environ.update(CONFIDENT_API_KEY="not-a-key", CONFIDENT_BASE_URL=url)
        webbrowser.open = print

        import deepeval_ext
        from deepeval.confident import api
        from deepeval.key_handler import KEY_FILE_HANDLER, KeyValues
        from harness import METADATA, RELEASE, Says, answers, evaluate

        if RELEASE < (3,):
            api.API_BASE_URL, api.get_base_api_url = url, lambda: url
            KEY_FILE_HANDLER.write_key(KeyValues.API_KEY, "not-a-key")
        evaluate(answers(*["tea"] * 61, **{METADATA[0]: {"extra": "mine"}}), [Says("tea")])
        sent = [case for body in bodies for case in body["testCases"]]
        assert [case[METADATA[1]] for case in sent] == [{"extra": "mine"}] * 61
        keys = {key for body in bodies for each in (body, *body["testCases"]) for key in each}
        keys |= {key for case in sent for key in case["metricsData"][0]}
        assert not keys & {"extra", "status", "pytest", "run", "schemaVersion"}, keys

        if RELEASE >= (3, 9):
            from deepeval.dataset import EvaluationDataset, Golden
            from deepeval.tracing import observe, update_current_span, update_current_trace

            @observe(type="tool", metrics=[Says("tea")])
            def brew(order):
                update_current_span(input=order, output="tea")
                update_current_trace(input=order, output="tea")

            bodies.clear()
            os.environ["DEEPEVAL_RESULTS_FOLDER"] = "traced"
            for golden in EvaluationDataset([Golden(input="q")]).evals_iterator(metrics=[Says("tea")]):
                brew(golden.input)
            [trace] = [case["trace"] for body in bodies for case in body.get("testCases", ())]
            assert trace["toolSpans"][0]["metricsData"][0]["score"] == 1 and '"extra"' not in json.dumps(bodies), trace
        """
    )
    assert "Results saved to" in output
    assert [case["metricsData"][0]["extra"]["at"] for case in sandbox.cases()] == [0] * 61


@pytest.mark.ci_only
def test_a_killed_run_is_recovered_and_only_the_rest_is_measured(sandbox):
    script = """
        import os, deepeval_ext
        from harness import Says, answers, evaluate

        class Mortal(Says):
            cache_key = "v1"

            def holds(self, test_case):
                if test_case.input == os.environ["LAST"]:
                    os.kill(os.getpid(), 9)
                print("measuring", test_case.input, file=open("log", "a"))
                return True

        evaluate(answers(*"abcd"), [Mortal()], use_cache=True, max_concurrent=1)
    """
    sandbox.python(script, status=-9, LAST="q2")
    [journal] = sandbox.path.glob(".deepeval-ext/journals/*.jsonl")
    journal.write_bytes(journal.read_bytes() + b'\n{"case": {"name": "to')
    assert "Recovered an interrupted run" in sandbox.python(script, LAST="")
    assert (sandbox.path / "log").read_text().split()[1::2] == ["q0", "q1", "q2", "q3"]
    assert [(run["run"]["status"], len(run["testCases"])) for run in sandbox.runs()] == [
        ("interrupted", 2),
        ("complete", 4),
    ]
    assert [case["actualOutput"] for case in sandbox.runs()[0]["unstartedTestCases"]] == ["c", "d"]
