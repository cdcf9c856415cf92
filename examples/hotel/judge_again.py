import sys
from pathlib import Path

from deepeval import evaluate
from judge import judge
from pydantic import BaseModel

from deepeval_ext import JudgeMetric, load_run


class Reliability(BaseModel):
    reason: str
    score: float


prompt = Path(sys.argv[1])
metric = JudgeMetric(name="Reliable", prompt=prompt.read_text(encoding="utf-8"), reply=Reliability, model=judge)
evaluate(load_run("words").to_test_cases(), [metric], identifier=prompt.stem)
