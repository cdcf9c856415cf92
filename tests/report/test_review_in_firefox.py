"""The review's storage from `file://` in Firefox, which keeps it apart for each file. Driven by WebDriver BiDi."""

import itertools
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from run_builders import case, cli, judged, save
from websockets.sync.client import connect

pytestmark = pytest.mark.ci_only

PREFERENCES = {"network.dns.disabled": True, "network.trr.mode": 5, "network.connectivity-service.enabled": False}
PREFERENCES["remote.prefs.recommended"] = False  # one of those has all files share their storage
READY = """new Promise(function wait(done) {
  document.querySelector("#review > *") ? done(position.value + " " + review.innerText) : setTimeout(wait, 20, done);
})"""


class Tab:
    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self.send("session.new", capabilities={})
        self._context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, expression):
        reply = self.send(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        return reply["result"]["value"]

    def open(self, file):
        self.send(
            "browsingContext.navigate", context=self._context, url=Path(file).absolute().as_uri(), wait="complete"
        )
        return self.evaluate(READY)

    def type(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send(
            "input.performActions", context=self._context, actions=[{"type": "key", "id": "k", "actions": actions}]
        )


@contextmanager
def firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Firefox is not on PATH")
    profile.mkdir(exist_ok=True)
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"HOME": profile}) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield (tab := Tab(socket))
                tab.send("browser.close")
            process.communicate(timeout=60)
        finally:
            process.kill()


def test_answers_outlast_a_restart_a_report_and_a_new_review(tmp_path):
    save("run.json", [case(f"q{n}", judged(n % 2)) for n in range(6)])
    cli("report", "run.json", "--review", 4)
    with firefox(tmp_path / "profile") as tab:
        tab.open(".deepeval-ext/review.html")
        tab.type("pfs")
    cli("report", "run.json")
    cli("report", "run.json", "--review", 6)
    with firefox(tmp_path / "profile") as tab:
        shown = tab.open(".deepeval-ext/review.html")
        assert "Tone 0/6" in tab.open(shutil.copy(".deepeval-ext/review.html", "moved.html"))
    assert "Tone 2/6" in shown and "Go to skipped (1)" in shown and "kept in this browser" in shown
