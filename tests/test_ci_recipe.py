"""The CI guide's recipe, step by step, on a suite that is broken in many ways. The actions are stood in for."""

import re
import shutil
import uuid
from pathlib import Path

import pytest
import yaml
from providers import Reply, StandIn
from run_builders import cli
from sandbox import REPOSITORY, Sandbox

pytestmark = pytest.mark.ci_only

SUITE = """
    import os, signal, pytest
    from deepeval import assert_test
    from deepeval.test_case import LLMTestCase
    from harness import Says

    BROKEN = os.environ.get("BROKEN")
    if BROKEN == "import":
        import no_such_module

    class Judged(Says):
        def holds(self, test_case):
            if BROKEN == "judge":
                raise ConnectionError("429")
            return super().holds(test_case)

    @pytest.fixture
    def app():
        if BROKEN == "setup":
            raise ConnectionError("no database")
        yield lambda n: "a dog" if BROKEN == "answer" or n > 10 else "a cat"
        assert BROKEN != "teardown"

    @pytest.mark.xfail(BROKEN == "xfail", reason="known")
    @pytest.mark.parametrize("n", range({"deleted": 9, "new cases": 14}.get(BROKEN, 10)))
    def test_answer(n, app):
        if n == 5:
            if BROKEN == "skip": pytest.skip()
            if BROKEN == "stopped": pytest.exit("enough", returncode=0)
            if BROKEN == "worker": os._exit(1)
            if BROKEN == "killed": os.kill(os.getppid(), signal.SIGKILL); os._exit(1)
        if BROKEN in ("app", "xfail"):
            raise ConnectionError("the app is down")
        metrics = [Judged("cat"), Says("a ")][: 1 if BROKEN == "metric dropped" else 2]
        assert_test(LLMTestCase(input=f"q{n}", actual_output=app(n)), metrics)
        assert BROKEN != "assert"

    def test_plain():
        assert BROKEN != "plain test"

    if BROKEN == "no tests":
        del test_answer, test_plain
"""
CONFTEST = """
    import os
    if os.environ.get("BROKEN") != "no layer":
        import deepeval_ext
    assert os.environ.get("BROKEN") != "conftest"
"""
AGENT = """
    import os
    from asking import Asks, HandWritten
    from deepeval import assert_test
    from deepeval.dataset import Golden
    from deepeval.tracing import observe, update_current_span
    from harness import Says

    questions = ["Is {} polite?", *os.environ.get("MORE_QUESTIONS", "").split()]

    @observe(metrics=[Says("cat"), Asks(HandWritten(os.environ["JUDGE"]), *questions)])
    def agent(question):
        update_current_span(input=question, output="a cat")

    def test_agent():
        agent("q")
        assert_test(golden=Golden(input="q"))
"""
# How the suite is broken, and the command of the gate's job that must be the first to fail.
BREAKS = dict.fromkeys(["answer", "app", "judge", "setup", "teardown", "assert", "plain test", "import"], "compare")
BREAKS |= dict.fromkeys(["conftest", "skip", "deleted", "metric dropped", "stopped", "worker"], "compare")
BREAKS |= dict.fromkeys(["killed", "xfail", "no tests", "no layer"], "success") | {"new cases": "check"}
IN_CI = ("app", "no layer")


class Runner:
    """Runs a job on a checkout of its own, as far as its steps' conditions let it."""

    def __init__(self, checkout, artifacts, judge):
        guide = (REPOSITORY / "docs/guides/ci.md").read_text(encoding="utf-8")
        self.jobs = yaml.safe_load(re.search("```yaml\n(.*?)```", guide, re.DOTALL)[1])["jobs"]
        self.checkout, self.artifacts, self.judge, self.caches = checkout, artifacts, judge, {}

    def again(self, folder):
        """A later attempt, which starts with this one's artifacts and caches."""
        runner = Runner(self.checkout, shutil.copytree(self.artifacts, folder / "artifacts"), self.judge)
        runner.caches |= self.caches
        return runner

    def failed_steps(self, job, folder, expressions, **env):
        sandbox, failed = Sandbox(shutil.copytree(self.checkout, folder), Path(shutil.which("bash")).parent), []
        given = {"github.run_id": uuid.uuid4().hex, "github.run_attempt": "1", "secrets.GOOGLE_API_KEY": "stand-in"}
        given |= expressions
        text = re.sub(r"\$\{\{ (\w[\w.]+) \}\}", lambda found: given[found[1]], yaml.dump(self.jobs[job], width=999))
        steps = yaml.safe_load(text)["steps"]
        env["JUDGE"] = self.judge.url
        env |= {"PATH": f"{Sandbox(folder).programs}:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": "summary.md"}
        for step in steps:
            if (not failed or "if" in step) and not self._passes(step, sandbox, env):
                failed.append(step.get("run") or step["uses"])
        for cache in (step["with"] for step in steps if "actions/cache" in step.get("uses", "")):
            if not failed and (file := folder / cache["path"]).exists():
                self.caches.setdefault(cache["key"], file.read_bytes())
        return failed

    def _passes(self, step, sandbox, env):
        action, given = step.get("uses", ""), step.get("with", {})
        if "upload-artifact" in action:
            if not sandbox.run_files(given["path"]):
                return given.get("if-no-files-found") != "error"
            shutil.rmtree(self.artifacts / given["name"], ignore_errors=True)
            shutil.copytree(sandbox.path / given["path"], self.artifacts / given["name"])
        elif "download-artifact" in action:
            for artifact in self.artifacts.glob(given["pattern"]):
                shutil.copytree(artifact, sandbox.path / given["path"] / artifact.name)
        elif "actions/cache" in action:
            if saved := [content for key, content in self.caches.items() if key.startswith(given["restore-keys"])]:
                sandbox.write(given["path"], "").write_bytes(saved[-1])
        elif not action and not step["run"].startswith("pip install"):
            with sandbox.start("bash", "-e", "-c", step["run"], **env, **step.get("env", {})) as process:
                print(process.communicate()[0][-1500:])
            return process.returncode == 0
        return True


@pytest.fixture(scope="module")
def judge():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="module")
def green(tmp_path_factory, judge):
    """A checkout with its baseline, and the artifacts of both shards when nothing is broken."""
    root = tmp_path_factory.mktemp("recipe")
    checkout = Sandbox(root / "checkout")
    for name, text in {"conftest.py": CONFTEST, "faq/test_faq.py": SUITE, "agent/test_agent.py": AGENT}.items():
        checkout.write(f"evals/{name}", text)
    runner = Runner(checkout.path, root / "artifacts", judge)
    for shard in ("faq", "agent"):
        assert runner.failed_steps("evaluate", root / shard, {"matrix.shard": shard}) == []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        cli("merge", runner.artifacts, "-o", checkout.path / "evals/baseline.json")
    return runner


@pytest.mark.ci_only
def test_a_sound_suite_is_green(green, tmp_path):
    assert green.failed_steps("gate", tmp_path / "gate", {"needs.evaluate.result": "success"}) == []
    assert (tmp_path / "gate/summary.md").read_text(encoding="utf-8").startswith("## No regression")


@pytest.mark.parametrize(
    "broken", [pytest.param(name, marks=pytest.mark.ci_only if name in IN_CI else pytest.mark.slow) for name in BREAKS]
)
def test_a_broken_shard_ends_red_though_its_first_attempt_passed(green, tmp_path, broken):
    runner = green.again(tmp_path)
    failed = runner.failed_steps("evaluate", tmp_path / "faq", {"matrix.shard": "faq"}, BROKEN=broken)
    result = {"needs.evaluate.result": "failure" if failed else "success"}
    first, *_ = runner.failed_steps("gate", tmp_path / "gate", result)
    assert BREAKS[broken] in first


@pytest.mark.ci_only
def test_a_shard_that_was_left_out_ends_red(green, tmp_path):
    runner = green.again(tmp_path)
    shutil.rmtree(runner.artifacts / "shard-agent")
    assert "compare" in runner.failed_steps("gate", tmp_path / "gate", {"needs.evaluate.result": "success"})[0]


def test_a_later_run_pays_only_for_new_questions_and_ends_red_past_its_budget(green, judge, tmp_path, monkeypatch):
    runner, asked_before = green.again(tmp_path), len(judge.requests)
    monkeypatch.setattr(judge, "answer", lambda _: Reply("yes", thinking_tokens=1_000_000))
    assert runner.failed_steps("evaluate", tmp_path / "agent", {"matrix.shard": "agent"}, MORE_QUESTIONS="A? B?") == []
    assert [request.prompt for request in judge.requests[asked_before:]] == ["A?"]
    assert "compare" in runner.failed_steps("gate", tmp_path / "gate", {"needs.evaluate.result": "success"})[0]
