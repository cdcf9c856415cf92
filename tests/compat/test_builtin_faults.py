"""DeepEval's own metrics judge what their user configured: each fault with its patch off, and its cure."""

import asyncio
import inspect
import json
from typing import NamedTuple

import deepeval
import pytest
from builtin_metrics import Params, TurnParams, build, case_for, single_turn
from deepeval import metrics, test_case
from harness import RELEASE, answers, results, scores
from judges import Scripted, verdicts
from switches import observed_without, outcome

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
OUTPUT = [Params.ACTUAL_OUTPUT]
FAULTS = {}


class Fault(NamedTuple):
    patch: str
    probe: object
    stock: object
    ours: object


def fault(patch, *, stock, ours, since=(0,), fixed=(999,)):
    """Registers what a function returns, or the name of what it raises, without and with a patch."""

    def register(probe):
        if since <= RELEASE:
            FAULTS[probe.__name__] = Fault(patch, probe, stock if fixed > RELEASE else ours, ours)

    return register


def measured(metric, case):
    metric.measure(case, _show_indicator=False)
    return metric


def rubric(*ranges):
    from deepeval.metrics.g_eval import Rubric

    return [Rubric(score_range=span, expected_outcome=f"band {span[0]}") for span in ranges]


class Nodes:
    def __init__(self, conversational=False):
        from deepeval.metrics import dag

        self.prefix, self.graph = "Conversational" * conversational, dag.DeepAcyclicGraph
        self.module = metrics.conversational_dag if conversational else dag
        self.params = [TurnParams.CONTENT] if conversational else OUTPUT

    def make(self, kind, **fields):
        return getattr(self.module.nodes, f"{self.prefix}{kind}Node")(**fields)

    def question(self, **if_yes):
        options = [self.make("Verdict", verdict=True, **if_yes), self.make("Verdict", verdict=False, score=0)]
        return self.make("BinaryJudgement", criteria="So?", evaluation_params=self.params, children=options)

    def task(self, *children):
        fields = {"instructions": "List.", "output_label": "Items", "evaluation_params": self.params}
        return self.make("Task", children=list(children), **fields)

    def measured(self, root, judge, **settings):
        name = f"{self.prefix}DAGMetric"
        return measured(getattr(metrics, name)("DAG", self.graph([root]), model=judge, **settings), case_for(name))


def g_eval(judge=None, **settings):
    return metrics.GEval("Tone", OUTPUT, evaluation_steps=["Polite?"], model=judge or Scripted(), **settings)


@fault("dag_leaves", stock=[0.1, 0.1, 0.1], ours=[0, 1, 0], since=(4,), fixed=(4, 3, 7))
def leaf_keeps_its_rubric_and_strict_mode_and_uses_the_dags_judge():
    single, multi, unused = Nodes(), Nodes(conversational=True), Scripted(score=5)
    leaves = [
        (single, g_eval(unused, rubric=rubric((1, 2), (3, 5)))),
        (single, g_eval(unused, strict_mode=True)),
        (multi, build("ConversationalGEval", unused, strict_mode=True)),
    ]
    return [nodes.measured(nodes.question(child=leaf), Scripted(score=1)).score for nodes, leaf in leaves]


def scores_in_each_order(nodes, async_mode):
    def branches():
        return [nodes.question(child=nodes.question(score=10)), nodes.question(score=2)]

    roots = nodes.task(*branches()), nodes.task(*reversed(branches()))
    return [nodes.measured(root, Scripted(), async_mode=async_mode).score for root in roots]


@fault("dag_branches", stock=[0.2, 1, 1, 1], ours=[0.2] * 4, since=(2, 9))
def lowest_branch_wins():
    return scores_in_each_order(Nodes(), async_mode=False) + scores_in_each_order(Nodes(), async_mode=True)


@fault("dag_branches", stock=[0.2, 1], ours=[0.2, 0.2], since=(3,))
def lowest_branch_of_a_conversation_wins():
    return scores_in_each_order(Nodes(conversational=True), async_mode=False)


@fault("dag_branches", stock=[(1, "fine"), (1, "fine")], ours=[(0.3, "curt"), (0.9, "curt")], since=(2, 9))
def lowest_branch_gives_the_reason_and_does_not_hold_down_the_next_case():
    nodes, judge = Nodes(), Scripted(score=3, reason=lambda prompt: "curt" if "1. Polite?" in prompt else "fine")
    metric = nodes.measured(
        nodes.task(nodes.question(child=g_eval()), nodes.question(score=10)), judge, async_mode=False
    )
    first, judge.values["score"] = (metric.score, metric.reason), 9
    return [first, (measured(metric, single_turn()).score, metric.reason)]


@fault("conversation_rubric", stock=[(0.5, False), (0.2, False)], ours=[(1, True), (0.25, True)], since=(3,))
def rubric_sets_the_scale_of_a_conversation():
    def score_and_prompt(score, async_mode):
        judge = Scripted(score=score)
        metric = build("ConversationalGEval", judge, rubric=rubric((1, 2), (3, 5)), async_mode=async_mode)
        measured(metric, case_for("ConversationalGEval"))
        return metric.score, all(text in judge.prompts[-1] for text in ("from 1 to 5", "- 5 =", "- 1 ="))

    return [score_and_prompt(5, async_mode=False), score_and_prompt(2, async_mode=True)]


def asks_about_the_animal():
    def is_named(prompt):
        return ["yes" if prompt.count("OTTER" if "Is OTTER" in prompt else "ZEBRA") > 1 else "no"]

    def question(prompt):
        return ["Is OTTER named?" if "OTTER" in prompt else "Is ZEBRA named?"]

    return Scripted(questions=question, answers=is_named)


def summaries(*texts):
    return [test_case.LLMTestCase(input=text, actual_output="ZEBRA ran") for text in texts]


@fault("case_leftovers", stock=[1, 1, 1], ours=[1, 0, 0])
def each_text_gets_its_own_questions_in_a_sync_run_and_in_a_later_copy():
    metric, (zebra, otter) = (
        metrics.SummarizationMetric(model=asks_about_the_animal()),
        summaries("ZEBRA", "OTTER ZEBRA"),
    )
    return scores([zebra, otter], [metric], run_async=False) + scores([otter], [measured(metric, zebra)])


@fault("case_leftovers", stock="first", ours="second", since=(3,))
def copy_does_not_take_the_last_cases_task():
    metric = measured(metrics.TaskCompletionMetric(model=(judge := Scripted(task="first"))), single_turn())
    judge.values["task"] = "second"
    return results([single_turn()], [metric])[0].extra["evidence"].get("task", "first")


@fault("classifier_copies", stock=[True, True], ours=[False, True], since=(4,))
def classifier_keeps_a_renamed_argument():
    from deepeval.classifiers.base_classifier import BaseClassifier, Label

    class Has(BaseClassifier):
        name = "has"

        def __init__(self, word=""):
            self.needle, self.labels = word, [Label(name="yes"), Label(name="no")]

        def classify(self, case, *args, **kwargs):
            self.label = "yes" if self.needle in case.actual_output else "no"
            return self.label

        async def a_classify(self, case, *args, **kwargs):
            return self.classify(case)

    cases = answers("dog", "cat", expected_labels={"has": "yes"})
    found = deepeval.evaluate(cases, classifiers=[Has("cat")]).test_results
    return [result.success for result in sorted(found, key=lambda result: result.input)]


@fault("subclass_templates", stock="MetricTemplateNotFoundError", ours=0.5, since=(4,))
def subclass_has_its_parents_prompts():
    class Ours(metrics.FaithfulnessMetric):
        pass

    return measured(Ours(model=Scripted(verdicts=verdicts("yes", "no"))), single_turn()).score


def prompts_of(name, case, **settings):
    measured(build(name, judge := Scripted(), **settings), case)
    return "".join(judge.prompts)


@fault("readable_prompts", stock=False, ours=True, since=(2, 9))
def japanese_tool_data_reaches_the_judge():
    tool = test_case.ToolCall(name="weather", input_parameters={"都市": "札幌"}, output="雪")
    return "札幌" in prompts_of("TaskCompletionMetric", single_turn(tools_called=[tool]))


@fault("readable_prompts", stock=(False, True), ours=(True, True), since=(3,))
def japanese_trace_reaches_the_judge_with_half_an_emoji_still_escaped():
    case = single_turn("PlanQualityMetric")
    case._trace_dict["output"] = "札幌\ud83d"
    prompts = prompts_of("PlanQualityMetric", case).encode().decode()
    return "札幌" in prompts, r"\ud83d" in prompts


@fault("readable_prompts", stock=False, ours=True, since=(4, 3, 7))
def japanese_reaches_the_agent_judge():
    def once_read(then, before):
        return lambda prompt: then if "They take 14 days" in prompt else before

    judge = Scripted(tool=once_read(None, "read_test_case"), score=once_read(1, None), arguments="{}")
    measured(build("AgentJudge", judge), single_turn(actual_output="札幌"))
    return "札幌" in judge.prompts[-1]


@fault("repeated_tools", stock=[0.5, 0.5], ours=[1, 0.5], since=(2, 9), fixed=(4, 3, 7))
def tool_that_is_expected_twice_counts_each_call():
    judge = (
        {"model": Scripted()} if "model" in inspect.signature(metrics.ToolCorrectnessMetric.__init__).parameters else {}
    )
    poll, metric = test_case.ToolCall(name="poll"), metrics.ToolCorrectnessMetric(**judge)
    cases = [single_turn(tools_called=[poll] * times, expected_tools=[poll, poll]) for times in (2, 1)]
    return [measured(metric, case).score for case in cases]


@fault("tool_arguments", stock="AttributeError", ours=[0, 1, 1] * 2, since=(2, 9), fixed=(4, 3, 7))
def tool_that_was_called_with_no_arguments_is_scored():
    taken = inspect.signature(metrics.ToolCorrectnessMetric.__init__).parameters
    settings = {"evaluation_params": [test_case.ToolCallParams.INPUT_PARAMETERS]}
    settings |= {"model": Scripted()} if "model" in taken else {}
    bare, empty, full = ([test_case.ToolCall(name="renew", input_parameters=each)] for each in (None, {}, {"book": 7}))
    return [
        measured(
            metrics.ToolCorrectnessMetric(should_consider_ordering=in_order, **settings),
            single_turn(tools_called=called, expected_tools=expected),
        ).score
        for in_order in (False, True)
        for called, expected in ((bare, full), (full, bare), (bare, empty))
    ]


@fault("streamed_output", stock=None, ours="a secret", since=(3,))
def async_generators_span_has_its_last_value():
    from deepeval.tracing import current_span_context, observe

    spans = []

    @observe()
    async def stream():
        spans.append(current_span_context.get())
        yield "here is"
        yield "a secret"

    async def drain():
        return [chunk async for chunk in stream()]

    loop = asyncio.new_event_loop()
    assert loop.run_until_complete(drain()) == ["here is", "a secret"]
    loop.close()
    return spans[0].output


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        return observed_without({each.patch for each in FAULTS.values()}, {n: f.probe for n, f in FAULTS.items()})


@pytest.mark.parametrize("name", FAULTS)
def test_fault_and_its_cure(name, on_stock):
    assert on_stock[name] == FAULTS[name].stock
    assert FAULTS[name].probe() == FAULTS[name].ours


def test_questions_that_the_user_gave_are_kept_and_one_text_is_asked_for_questions_once():
    judge, (zebra, otter) = asks_about_the_animal(), summaries("ZEBRA", "OTTER ZEBRA")
    metric = measured(metrics.SummarizationMetric(model=judge), zebra)
    calls = len(judge.prompts)
    assert measured(metric, zebra).score == 1 and len(judge.prompts) == 2 * calls - 1
    given = metrics.SummarizationMetric(model=judge, assessment_questions=metric.assessment_questions)
    assert scores([otter], [given]) == scores([otter], [given], run_async=False) == [1]


@pytest.mark.skipif(RELEASE < (3,), reason="it takes no rubric")
def test_score_outside_a_conversations_rubric_is_an_error():
    metric = build("ConversationalGEval", Scripted(score=9), rubric=rubric((0, 1), (2, 4)))
    assert outcome(lambda: measured(metric, case_for("ConversationalGEval"))) == "NoScoreError"


@pytest.mark.skipif(RELEASE < (3, 9, 9), reason="a DAG cannot be saved")
def test_json_that_is_no_prompt_is_written_as_on_stock():
    nodes = Nodes()
    root = nodes.question(score=10)
    root.criteria = "丁寧?"
    assert json.dumps("丁寧?") in nodes.graph([root]).to_json()
