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
