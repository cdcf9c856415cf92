"""Judge a saved run's answers with the prompt in a file, without running the app: `judge_again.py RUN PROMPT`."""

import sys
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import DisplayConfig
from pydantic import BaseModel
from rule_judge import RuleJudge

from deepeval_ext import JudgeMetric, load_run


class Reliability(BaseModel):
    reason: str
    score: float


run, prompt = sys.argv[1], Path(sys.argv[2])
questions = [case for case in load_run(run).to_test_cases() if getattr(case, "retrieval_context", None)]
metric = JudgeMetric(name="Reliable", prompt=prompt.read_text(encoding="utf-8"), reply=Reliability, model=RuleJudge())
evaluate(questions, [metric], identifier=prompt.stem, display_config=DisplayConfig(print_results=False))
