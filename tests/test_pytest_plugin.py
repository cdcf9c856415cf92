"""Runs that go wrong under pytest. Nothing here depends on the release of DeepEval."""

import pytest

pytestmark = pytest.mark.ci_only

TESTS = """
    import os, pytest, deepeval_ext
    from deepeval import assert_test
    from harness import Says, answers

    @pytest.mark.parametrize("number", range(4))
    def test_tea(number):
        assert_test(answers(f"tea {number}")[0], [Says("tea")])
        exec(os.environ.get(f"AFTER_{number}", ""))
"""


def test_a_crashed_worker_loses_nothing(sandbox):
    sandbox.write("test_tea.py", TESTS)
    sandbox.run("pytest", "-n", "1", status=1, AFTER_1="os._exit(1)")
    assert [case["pytest"]["outcome"] for case in sandbox.cases()] == ["passed", "failed", "passed", "passed"]
    [test] = sandbox.runs()[0]["failedTests"]
    assert (test["nodeId"], "crashed" in test["error"]) == ("test_tea.py::test_tea[1]", True)


def test_a_worker_with_another_file_system_hands_its_journal_over(sandbox):
    tests = sandbox.write("test_tea.py", TESTS)
    sandbox.run("pytest", tests, "--dist=load", "--tx=popen//chdir=far", "-W", "ignore", "--rsyncdir=.")
    assert len(sandbox.cases()) == 4
    assert not list((sandbox.path / "far/.deepeval-ext/journals").iterdir())


def test_a_rerun_does_not_replace_the_cases_of_a_shared_fixture(sandbox):
    sandbox.write(
        "test_shared.py",
        """
        import pytest, deepeval_ext
        from harness import Says, answers, evaluate

        tries = iter([False, True])

        @pytest.fixture(scope="module")
        def batch(): evaluate(answers("milk"), [Says("tea")])

        def test_flaky(batch): assert next(tries)
        """,
    )
    sandbox.run("pytest", "--reruns", "1")
    assert [case["status"] for case in sandbox.cases()] == ["failed"]


def test_ctrl_c_marks_the_run_as_interrupted(sandbox):
    sandbox.write("test_tea.py", TESTS)
    sandbox.run("pytest", status=2, AFTER_1="raise KeyboardInterrupt")
    [run] = sandbox.runs()
    assert (run["run"]["status"], len(run["testCases"])) == ("interrupted", 2)


def test_an_unusable_folder_stops_the_run_before_any_test(sandbox):
    sandbox.write("test_tea.py", TESTS)
    sandbox.write("results", "a file")
    output = sandbox.run("pytest", status=1)
    assert "results is not a folder" in output
    assert "no tests ran" in output


def test_a_folder_that_breaks_late_fails_the_run_and_the_journal_stays(sandbox):
    sandbox.write("test_tea.py", TESTS)
    output = sandbox.run("pytest", status=1, AFTER_3="open('results', 'w').close()")
    assert "Results cannot be saved in" in output
    [journal] = sandbox.path.glob(".deepeval-ext/journals/*.jsonl")
    assert journal.read_text().count('"actualOutput"') == 4


def test_a_full_disk_stops_the_run_and_what_was_measured_is_saved(sandbox):
    sandbox.write("test_tea.py", TESTS)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, -1))"
    output = sandbox.run("pytest", "-p", "no:cacheprovider", "-s", status=1, AFTER_1=limit)
    assert "File too large" in output
    [journal] = sandbox.path.glob(".deepeval-ext/journals/*.jsonl")
    assert journal.read_text().count('"actualOutput"') == 2


def test_assert_test_in_a_script_is_saved_at_exit_even_if_imported_first(sandbox):
    sandbox.python(
        """
        from deepeval import assert_test as check
        from harness import Says, answers
        early = Says("tea")
        import deepeval_ext
        check(answers("tea")[0], [early])
        check(answers("milk")[0], [early])
        """,
        status=1,
    )
    assert [case["status"] for case in sandbox.cases()] == ["passed", "failed"]


def test_ctrl_c_on_a_controller_that_never_loaded_the_package_saves_the_run(sandbox):
    sandbox.write("test_tea.py", TESTS)
    interrupt = "import time; os.kill(os.getppid(), 2); time.sleep(1); raise KeyboardInterrupt"
    sandbox.run("pytest", "-n", "1", status=2, AFTER_1=interrupt)
    [run] = sandbox.runs()
    assert (run["run"]["status"], len(run["testCases"])) == ("interrupted", 2)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_file_that_cannot_be_collected_makes_a_run(sandbox, workers):
    sandbox.write("conftest.py", "import deepeval_ext")
    sandbox.write("test_tea.py", "import no_such_module")
    sandbox.run("pytest", "-n", workers, status=None)
    error = "ModuleNotFoundError: No module named 'no_such_module'"
    failure = {"nodeId": "test_tea.py", "outcome": "error", "error": error, "location": "test_tea.py:1"}
    assert sandbox.runs()[0]["failedTests"] == [failure]


def test_an_object_among_a_tests_parameters_is_named_as_pytest_names_it(sandbox):
    marks = """@pytest.mark.parametrize("order", [["a"], ["b"]])\n    @pytest.mark.parametrize("number", range(2))"""
    tests = TESTS.replace('@pytest.mark.parametrize("number", range(4))', marks)
    sandbox.write("test_tea.py", tests.replace("(number)", "(number, order)"))
    sandbox.run("pytest")
    named = [(case["pytest"]["params"]["order"], case["pytest"]["nodeId"][-7:-1]) for case in sandbox.cases()]
    assert named == [("order0", "order0"), ("order1", "order1")] * 2


def test_a_conftest_that_cannot_be_imported_makes_a_run(sandbox):
    sandbox.write("conftest.py", "import deepeval_ext\nimport no_such_module")
    sandbox.run("pytest", status=4)
    [test] = sandbox.runs()[0]["failedTests"]
    assert (test["nodeId"], "no_such_module" in test["error"]) == ("conftest.py", True)


def test_subtests_count_once_and_scores_reach_the_junit_file(sandbox):
    sandbox.write(
        "test_tea.py",
        """
        import pytest, deepeval_ext
        from deepeval import assert_test
        from deepeval.evaluate.configs import DisplayConfig
        from harness import Says, answers, evaluate

        replies = iter(["milk", "tea"])

        @pytest.mark.flaky(reruns=1)
        def test_passes_on_its_rerun(subtests):
            with subtests.test():
                assert_test(answers(next(replies))[0], [Says("tea")])

        def test_fails_twice(subtests):
            for number in range(2):
                with subtests.test(number=number):
                    raise OSError(number)

        @pytest.mark.parametrize("plan", ["無料"])
        def test_relative_folder(plan, tmp_path, monkeypatch):
            monkeypatch.chdir(tmp_path)
            evaluate(answers("tea"), [Says("tea")], results_folder="mine")
            assert len(list(tmp_path.glob("mine/*.json"))) == 1
        """,
    )
    sandbox.run("pytest", "--junitxml=junit.xml", "-o", "junit_family=xunit1", status=1)
    [run] = sandbox.runs()
    assert [test["nodeId"] for test in run["failedTests"]] == ["test_tea.py::test_fails_twice"]
    assert [(case["status"], case["pytest"].get("params")) for case in run["testCases"]] == [
        ("passed", None),
        ("passed", {"plan": "無料"}),
    ]
    assert (sandbox.path / "junit.xml").read_text().count('<property name="Says" value="1.0"') == 2


def test_a_crash_is_listed_beside_a_failed_case_and_a_verdict_is_not(sandbox):
    sandbox.write(
        "test_tea.py",
        """
        import pytest, deepeval_ext
        from deepeval import assert_test
        from harness import Check, Says, answers, evaluate

        class Down(Check):
            def holds(self, test_case): raise OSError("503")

        def fail(): assert_test(answers("milk")[0], [Says("tea")])

        @pytest.fixture
        def verdict(): fail()

        @pytest.fixture
        def leaks():
            yield
            assert False, "in teardown"

        def test_verdict(): fail()
        def test_verdict_in_a_fixture(verdict): pass
        def test_own_assertion(): assert evaluate(answers("milk"), [Says("tea")])[0].success
        def test_metric_raises(): assert_test(answers("tea")[0], [Down()])
        def test_teardown(leaks): fail()

        def test_after_a_failed_case():
            evaluate(answers("milk"), [Says("tea")])
            raise OSError("after a failure")

        def test_after_an_errored_case():
            evaluate(answers("milk"), [Down()], ignore_errors=True)
            raise OSError("after an error")
        """,
    )
    sandbox.run("pytest", status=1)
    assert [test["error"].splitlines()[0] for test in sandbox.runs()[0]["failedTests"]] == [
        "AssertionError: in teardown",
        "OSError: after a failure",
        "OSError: after an error",
    ]


def test_the_selection_is_told_from_the_rootdir(sandbox):
    sandbox.write("pytest.ini", "[pytest]\ntestpaths = evals")
    sandbox.write("evals/faq/test_tea.py", TESTS)
    sandbox.run("pytest")
    sandbox.run("pytest", "./evals/", "--lf", "-k", "1 or 2", "-m", "not slow", "--deselect", "evals/x.py")
    sandbox.run("pytest", sandbox.path / "evals/faq/test_tea.py::test_tea[1]", "-n", "1")
    assert [run["run"]["selection"] for run in sandbox.runs()] == [
        {"paths": [], "options": []},
        {"paths": [], "options": ["--lf", "-k 1 or 2", "-m not slow", "--deselect evals/x.py"]},
        {"paths": ["evals/faq/test_tea.py::test_tea[1]"], "options": []},
    ]


def test_a_test_that_died_in_evaluate_keeps_its_unstarted_cases_unless_it_is_rerun(sandbox):
    sandbox.write(
        "test_tea.py",
        """
        import pytest, deepeval_ext
        from harness import Check, answers, evaluate

        class Down(Check):
            def holds(self, test_case): return 1 / int(test_case.actual_output)

        tries = iter("01")

        @pytest.mark.flaky(reruns=1)
        def test_rerun(): evaluate(answers(next(tries), "1"), [Down()], run_async=False)

        @pytest.mark.parametrize("api_key", ["hunter-2"])
        def test_dies(api_key): evaluate(answers("0", "2"), [Down()], run_async=False)
        """,
    )
    sandbox.run("pytest", status=1)
    [run] = sandbox.runs()
    assert [(case["actualOutput"], case["name"], case["pytest"]["nodeId"]) for case in run["unstartedTestCases"]] == [
        ("2", "test_dies[***]", "test_tea.py::test_dies[***]")
    ]
    assert run["failedTests"] == []


SCRIPT = """
    import multiprocessing, os, tempfile, deepeval_ext
    from deepeval import assert_test
    from harness import Says, answers

    def check(output):
        assert_test(answers(output)[0], [Says("tea")])

    if __name__ == "__main__":
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_cases_of_a_pool_reach_one_run(sandbox, method):
    pool = f"multiprocessing.get_context({method!r}).Pool(2)"
    sandbox.python(f"{SCRIPT}        with {pool} as pool: pool.map(check, ['tea 1', 'tea 2', 'tea 3'], 1)")
    [run] = sandbox.runs()
    assert (run["run"]["status"], run["testPassed"]) == ("complete", 3)


def test_results_outlive_a_temporary_working_directory(sandbox):
    sandbox.python(f"{SCRIPT}        with tempfile.TemporaryDirectory() as folder: os.chdir(folder); check('tea')")
    assert len(sandbox.cases()) == 1


def test_a_last_write_that_fails_is_not_exit_0(sandbox):
    output = sandbox.python(f"{SCRIPT}        check('tea'); open('results', 'w').close()", status=1)
    assert "Results cannot be saved in" in output
