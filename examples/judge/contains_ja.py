"""Three ContainsMetrics on one Japanese answer. The answer says nothing of shipping, so the third fails."""

from deepeval import evaluate
from deepeval.test_case import LLMTestCase
from stand_in import gemini

from deepeval_ext import ContainsMetric, LangChainModel

ANSWER = "商品の到着から2週間以内でしたら返品を承ります。お手続きの際はレシートをご用意ください。"
DEADLINE, RECEIPT, SHIPPING = "返品の期限は到着後14日", "返品には領収書が必要", "返送料は店舗が負担する"


def scripted(prompt: str, _fields: set[str]) -> dict:
    if DEADLINE in prompt:
        return {"quote": "到着から2週間以内", "reason": "2週間は14日と同じ期間です。", "conveyed": True}
    if RECEIPT in prompt:
        return {"quote": "レシートをご用意ください", "reason": "レシートが必要だと案内しています。", "conveyed": True}
    return {"quote": "", "reason": "返送料を誰が負担するかに触れていません。", "conveyed": False}


judge = LangChainModel(gemini(scripted), language="ja")

evaluate(
    [LLMTestCase(name="返品の案内", actual_output=ANSWER)],
    [ContainsMetric(content, model=judge) for content in (DEADLINE, RECEIPT, SHIPPING)],
)
