import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import REPOSITORY

# Following every import would take a minute, most of it in the providers' SDKs.
CONFIG = """
[mypy]
strict = true
follow_imports = skip

[mypy-deepeval_ext,deepeval_ext.judge.*,pydantic,pydantic.main,typing_extensions]
follow_imports = silent

[mypy-deepeval.models,deepeval.models.base_model,deepeval.metrics,deepeval.metrics.base_metric]
follow_imports = silent

[mypy-deepeval.metrics.answer_relevancy.*,langchain_core.language_models,langchain_core.language_models.chat_models]
follow_imports = silent
"""


@pytest.mark.ci_only
def test_generate_is_typed_by_its_schema(tmp_path):
    (tmp_path / "mypy.ini").write_text(CONFIG)
    usage = Path(__file__).with_name("typed_usage.py")
    options = ["--config-file", tmp_path / "mypy.ini", "--cache-dir", tmp_path / "cache"]
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *options, usage], cwd=REPOSITORY, capture_output=True, text=True, check=False
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr
