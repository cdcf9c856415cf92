"""Each speed patch removes work that can be counted. benchmarks/ measures the time."""

import json
import os
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import pytest
from harness import Says, answers, evaluate
from rich.live import Live
from switches import needs, without


def count_calls(owner, name, layer):
    with layer, mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name)) as spy:
        evaluate(answers(*"a" * 30), [Says()])
    return spy.call_count


@needs("settings_speed")
def test_the_environment_is_not_copied_for_every_case():
    environ = type(os.environ)
    assert count_calls(environ, "copy", nullcontext()) < 30 <= count_calls(environ, "copy", without("settings_speed"))


@needs("settings_speed")
def test_settings_still_follow_the_environment_and_the_key_file(monkeypatch):
    from deepeval.config.settings import get_settings

    with mock.patch.dict(os.environ):
        for seconds in (11, 12):
            os.environ["DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE"] = str(seconds)
            assert seconds == get_settings().DEEPEVAL_PER_TASK_TIMEOUT_SECONDS
        Path(".deepeval").mkdir(exist_ok=True)
        Path(".deepeval/.deepeval").write_text('{"OPENAI_MODEL_NAME": "from-the-file"}')
        assert get_settings().OPENAI_MODEL_NAME == "from-the-file"


@needs("progress_speed")
def test_the_progress_bars_are_not_redrawn_for_every_case():
    assert count_calls(Live, "refresh", nullcontext()) < 30 <= count_calls(Live, "refresh", without("progress_speed"))


@needs("snapshot_speed")
@pytest.mark.parametrize("is_on", [False, True])
def test_snapshots_keep_their_bytes_without_the_python_encoder(is_on):
    from deepeval.test_run.test_run import TestRunEncoder

    run = {"testRunData": {"testCases": [{"name": "お茶", "tags": ["a"]}, {}], "empty": [], "score": 0.5}}
    expected = json.dumps(run, cls=TestRunEncoder)
    spying = mock.patch("json.encoder._make_iterencode", side_effect=json.encoder._make_iterencode)
    with nullcontext() if is_on else without("snapshot_speed"), spying as python_encoder:
        assert "".join(TestRunEncoder().iterencode(run)) == expected
    assert python_encoder.called != is_on
