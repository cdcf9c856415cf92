"""deepeval_ext's pytest entry point. It is outside the package, because importing the package turns the patches on.

It only takes notes, until the package has been imported in this process or an xdist worker has recorded something.
"""

import os
import sys
import time
import uuid
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

KEY = "deepeval_ext"
_STANDARD_ERROR = 2

invocations: list["Invocation"] = []
"""The pytest invocations under way in this process, innermost last."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("deepeval-ext").addoption(
        "--eval-cache",
        action="store_true",
        help="replay the judges' replies, and the results of metrics that have a cache_key, from earlier runs",
    )


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    try:
        return (yield)
    except Exception as error:
        if KEY in sys.modules:  # pytest ends here, with no session to report to
            from deepeval_ext.live.pytest_plugin.plugin import save_failure_to_start

            save_failure_to_start(early_config.invocation_params.dir, error)
        raise


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "concurrent(n): run up to n parametrised cases at once, in threads, if deepeval_ext is imported"
    )
    invocation = Invocation(config)
    invocations.append(invocation)
    config.pluginmanager.register(invocation)
    config.add_cleanup(lambda: invocations.remove(invocation))
    config.add_cleanup(invocation.terminal.close)


class Invocation:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        from_controller = getattr(config, "workerinput", {}).get(KEY, {})
        self.run_id: str = from_controller.get("run_id") or str(uuid.uuid4())
        self.started_at: float = from_controller.get("started_at") or time.time()
        self.is_remote: bool = from_controller.get("is_remote", False)
        self.distribution: str = from_controller.get("distribution", "no")
        self.directory = Path(from_controller.get("directory") or config.invocation_params.dir)
        self.terminal = os.fdopen(os.dup(_STANDARD_ERROR), "w", errors="backslashreplace")
        """Taken while pytest captures nothing."""
        self.item: pytest.Item | None = None
        self.shared_fixtures = 0
        """How many fixtures that outlive the test are being set up."""
        self.failures_outside_tests: list[pytest.CollectReport | pytest.TestReport] = []
        """Files that could not be collected, and tests that took their worker down."""
        self._plugin: Any = None

    def wake(self) -> Any:
        if self._plugin is None:
            from deepeval_ext.live.pytest_plugin.plugin import Plugin

            self._plugin = Plugin(self)
            self.config.pluginmanager.register(self._plugin)
        return self._plugin

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if KEY in sys.modules:
            self.wake().begin(session)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.item = item

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        __tracebackhide__ = True
        is_shared = fixturedef.scope != "function"
        self.shared_fixtures += is_shared
        try:
            return (yield)
        finally:
            self.shared_fixtures -= is_shared

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.failures_outside_tests.append(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and report.when not in ("setup", "call", "teardown"):  # xdist's word for a dead worker
            self.failures_outside_tests.append(report)

    def pytest_runtest_logfinish(self) -> None:
        self.item = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        spec = node.gateway.spec
        place = {"directory": str(self.directory)} if spec.popen and not spec.chdir else {"is_remote": True}
        run = {"run_id": self.run_id, "started_at": self.started_at, "distribution": self.config.getoption("dist")}
        node.workerinput[KEY] = run | place

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        handed_over = getattr(node, "workeroutput", {}).pop(KEY, [])
        if handed_over or self._has_journals():
            self.wake().take_over(handed_over)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        # After Ctrl-C, xdist stops its workers without reporting them as down.
        if self._plugin is None and not hasattr(self.config, "workerinput") and self._has_journals():
            self.wake().take_over([])
            self.wake().pytest_sessionfinish(session, exitstatus)

    def _has_journals(self) -> bool:
        return any(self.directory.glob(f".deepeval-ext/journals/{self.run_id}.*"))
