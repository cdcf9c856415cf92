"""Any LangChain chat model as DeepEval's judge, and short ways to write metrics for one."""

from deepeval_ext.errors import JudgeError
from deepeval_ext.judge.contains import ContainsMetric
from deepeval_ext.judge.metric import JudgeMetric
from deepeval_ext.judge.model import LangChainModel

__all__ = ["ContainsMetric", "JudgeError", "JudgeMetric", "LangChainModel"]
