"""However a metric was made, its copies score as it would."""

import asyncio
import copy
import dataclasses
import functools
import gc
import inspect
import io
import itertools
import os
import pickle
import random
import re
import threading
import weakref
from contextlib import closing
from types import SimpleNamespace

import pytest
import wrapt
from deepeval.metrics import BaseConversationalMetric, BaseMetric, GEval, utils
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCaseParams
from harness import RELEASE, Check, Says, answers, results, scores
from switches import without


class Word(Check):
    def __init__(self, word):
        self.word = word

    def holds(self, test_case):
        return self.word in test_case.actual_output


class Preset(Says):
    def __init__(self):
        super().__init__("tea")


class Forwarding(Says):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


class AnyOf(Check):
    def __init__(self, *words, also=()):
        self.words = [*words, *also]

    def holds(self, test_case):
        return any(word in test_case.actual_output for word in self.words)


@dataclasses.dataclass
class Declared(Check):
    stem: dataclasses.InitVar[str]
    word: str = dataclasses.field(init=False)
    holds = Word.holds

    def __post_init__(self, stem):
        self.word = stem + "a"


@dataclasses.dataclass(slots=True)
class Slotted(Check):
    word: str = ""
    holds = Word.holds


class WithSetter(Check):
    def __init__(self, word=""):
        self.word = word

    word = property(lambda self: self._regex.pattern, lambda self, word: setattr(self, "_regex", re.compile(word)))

    def holds(self, test_case):
        return bool(self._regex.search(test_case.actual_output))


class Suffixed(Word):
    def __init__(self, word=None):
        self.word = (word or "te") + "a"


class Compiles(Check):
    def __init__(self, pattern=None):
        self.pattern = re.compile(pattern or "TEA", re.IGNORECASE)
        self.lock = threading.Lock()

    def holds(self, test_case):
        return bool(self.pattern.search(test_case.actual_output))


class Aliased(Check):
    param_aliases = {"pattern": "source"}  # noqa: RUF012

    def __init__(self, pattern):
        self.source, self.regex = pattern, re.compile(pattern)

    def holds(self, test_case):
        return bool(self.regex.search(test_case.actual_output))


class Consumes(Word):
    def __init__(self, options):
        self.word = options.pop("word")


class Closure(Check):
    def __init__(self, word):
        def holds(test_case):
            self.reason = test_case.actual_output
            return word in self.reason

        self.holds = holds


class AllOf(Check):
    def __init__(self, parts):
        self.parts = parts

    async def a_measure(self, test_case, *args, **kwargs):
        for part in self.parts:
            await part.a_measure(test_case)
        self.score = min(part.score for part in self.parts)
        self.success = self.score == 1
        return self.score


class BuildsItsPart(AllOf):
    def __init__(self):
        self.parts = [Says("milk")]


class Helped(Check):
    def __init__(self):
        self.helper = SimpleNamespace(word="milk")

    def holds(self, test_case):
        return self.helper.word in test_case.actual_output


class Accumulates(Check):
    def __init__(self):
        self.seen = ""
        self.all = []

    def holds(self, test_case):
        self.seen += test_case.actual_output
        self.all.append(test_case.actual_output)
        return "tea" in self.seen or "tea" in self.all


class FromLines(AnyOf):
    def __init__(self, lines):
        self.words = [line.strip() for line in lines]


class Configured(Word):
    def __init__(self, config, threshold=0.5):
        self.word, self.threshold = config.word, threshold


@dataclasses.dataclass(frozen=True)
class Weighted:
    metric: Check
    weight: float


class Mean(AllOf):
    def __init__(self, weighted):
        self.weighted = weighted

    parts = property(lambda self: [each.metric for each in self.weighted])


class NoConstructor(Check):
    word = ""
    holds = Word.holds


class Decorated(Says):
    @wrapt.decorator
    def _logged(wrapped, instance, args, kwargs):
        assert isinstance(instance, Says)
        return wrapped(*args, **kwargs)

    @_logged
    def __init__(self, phrase=""):
        self.wanted = phrase


class Sorts(AnyOf):
    def __init__(self, words):
        self.words = words
        self.index = {"sorted": sorted(words)}

    def holds(self, test_case):
        return test_case.actual_output in self.index["sorted"]


def edited(metric, **changes):
    for name, value in changes.items():
        setattr(metric, name, value)
    return metric


def after(metric, action):
    action(metric)
    return metric


def with_reused_list():
    words = ["tea"]
    metric = AnyOf(also=words)
    words[0] = "milk"
    return metric


def from_a_closed_file():
    with io.StringIO("chai\ntea") as file:
        return FromLines(file)


def with_reused_config():
    config = SimpleNamespace(word="tea")
    metric = Configured(config)
    config.word = "milk"
    return edited(metric, threshold=0.9)


class TakesFromAnObject(Word):
    def __init__(self, config):
        self.word = config.options.pop("word", "")


class ReadsTheNextLine(Word):
    def __init__(self, reader):
        self.word = reader.lines[reader.position]
        reader.position += 1


def reset_and_measured_again():
    metric = Accumulates()
    for _ in range(2):
        edited(metric, seen="").all.clear()
        metric.measure(answers("tea")[0])
    return metric


def before_the_import():
    with without("all"):
        return Says("tea")


SHAPES = {
    "renamed": lambda: Says("tea"),
    "preset": Preset,
    "forwarding": lambda: Forwarding(phrase="tea"),
    "star args": lambda: AnyOf("chai", "tea"),
    "generator": lambda: AnyOf(also=(word for word in ["tea"])),
    "dataclass": lambda: Declared("te"),
    "slots, edited": lambda: edited(Slotted(), word="tea"),
    "factory": functools.partial(Says, phrase="tea"),
    "setter": lambda: WithSetter("tea"),
    "setter, edited": lambda: edited(WithSetter("milk"), word="tea"),
    "converted": lambda: Suffixed("te"),
    "converted default": Suffixed,
    "converted, edited": lambda: edited(Suffixed("x"), word="tea"),
    "compiled default": Compiles,
    "compiled, edited": lambda: edited(Compiles("milk"), pattern=re.compile("tea")),
    "alias, edited": lambda: edited(Aliased("milk"), source="tea"),
    "consumed argument": lambda: Consumes({"word": "tea"}),
    "consumed object": lambda: TakesFromAnObject(SimpleNamespace(options={"word": "tea"})),
    "object that moved on": lambda: ReadsTheNextLine(SimpleNamespace(lines=["tea", *[""] * 9], position=0)),
    "closure": lambda: Closure("tea"),
    "holds metrics": lambda: AllOf([Says("tea"), Says("")]),
    "holds metrics in a list's subclass": lambda: AllOf(type("Parts", (list,), {})([Says("tea")])),
    "inner metric, edited": lambda: after(BuildsItsPart(), lambda m: edited(m.parts[0], wanted="tea")),
    "helper, edited": lambda: after(Helped(), lambda m: edited(m.helper, word="tea")),
    "list, appended": lambda: after(AnyOf("chai"), lambda m: m.words.append("tea")),
    "list, reused by the caller": with_reused_list,
    "measured before": lambda: after(Accumulates(), lambda m: m.measure(answers("tea")[0])),
    "reset, and measured again": reset_and_measured_again,
    "derived from an edited argument": lambda: after(Sorts(["milk"]), lambda m: m.words.__setitem__(0, "tea")),
    "large list, appended": lambda: after(AnyOf(*map(str, range(1000))), lambda m: m.words.append("tea")),
    "file, used up": lambda: FromLines(io.StringIO("tea")),
    "file, closed": from_a_closed_file,
    "config, reused by the caller": with_reused_config,
    "metric inside an object": lambda: Mean([Weighted(Says("tea"), 1.0)]),
    "no constructor": lambda: edited(NoConstructor(), word="tea"),
    "decorated constructor": lambda: Decorated("tea"),
    "copy of a copy": lambda: edited(utils.copy_metrics([Says("milk")])[0], wanted="tea"),
    "shallow copy": lambda: edited(copy.copy(Says("milk")), wanted="tea"),
    "deep copy": lambda: copy.deepcopy(Suffixed("te")),
    "unpickled": lambda: pickle.loads(pickle.dumps(AllOf([Says("tea")]))),
    "built before the import": before_the_import,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_copies_score_as_the_metric_was_configured(shape):
    assert scores(answers("milk", "tea", "water"), [SHAPES[shape]()]) == [0, 1, 0]


def test_without_the_patch_a_renamed_argument_passes_everything():
    with without("copying"):
        assert scores(answers("milk", "tea"), [Says("tea")]) == [1, 1]


def test_a_conversational_metric_keeps_a_renamed_argument():
    class Turns(BaseConversationalMetric):
        def __init__(self, at_most=99):
            self.limit = at_most

    assert utils.copy_metrics([Turns(2)])[0].limit == 2


@pytest.mark.skipif(RELEASE >= (3, 9), reason="multimodal metrics have had no base class of their own since")
def test_a_multimodal_metric_keeps_a_renamed_argument_and_its_threshold():
    from deepeval.metrics import BaseMultimodalMetric

    class Images(BaseMultimodalMetric):
        def __init__(self, at_most=99, threshold=0.5):
            self.limit, self.threshold = at_most, threshold

    [duplicate] = utils.copy_metrics([edited(Images(2), threshold=0.9)])
    assert (duplicate.limit, duplicate.threshold) == (2, 0.9)


@pytest.mark.parametrize("keep", [lambda log: log, lambda log: log.append, lambda log: {"log": log}])
def test_a_list_that_the_metric_keeps_stays_the_callers(keep):
    class Logs(Check):
        def __init__(self, log):
            self.kept, self.count = keep(log), len(log)

        def holds(self, test_case):
            target = self.kept["log"] if isinstance(self.kept, dict) else self.kept
            getattr(target, "append", target)(test_case.input)
            return True

    log = []
    metric = Logs(log)
    scores(answers("a", "b"), [metric])
    scores(answers("c"), [metric])
    assert sorted(log) == ["q0", "q0", "q1"]


def test_an_edit_of_one_of_two_attributes_that_hold_an_argument_leaves_the_other():
    class Falls(Check):
        def __init__(self, judge):
            self.first = self.fallback = judge

    judge, other = Offline(), Offline()
    [duplicate] = utils.copy_metrics([edited(Falls(judge), fallback=other)])
    assert (duplicate.first, duplicate.fallback) == (judge, other)


def test_a_sample_is_kept_if_its_attribute_is_declared():
    class Samples(Check):
        param_aliases = {"pool": "drawn"}  # noqa: RUF012

        def __init__(self, pool):
            self.drawn = random.sample(pool, 3)

    metric = Samples(list(range(100)))
    assert all(set(each.drawn) == set(metric.drawn) for each in utils.copy_metrics([metric] * 5))


def test_a_default_from_the_environment_is_not_read_again(monkeypatch):
    class FromEnvironment(Word):
        def __init__(self, word=None):
            self.word = word or os.environ["DRINK"]

    monkeypatch.setenv("DRINK", "tea")
    metric = FromEnvironment()
    monkeypatch.setenv("DRINK", "milk")
    assert scores(answers("milk", "tea"), [metric]) == [0, 1]


def test_what_is_new_in_every_instance_stays_each_copys_own():
    class Numbered(Check):
        def __init__(self):
            self.number, self.session = next(numbers), {"id": next(numbers)}

    numbers = itertools.count()
    metric = Numbered()
    four = [metric, *utils.copy_metrics([metric] * 3)]
    assert len({each.number for each in four} | {each.session["id"] for each in four}) == 8


def test_an_object_that_is_assigned_twice_between_runs_is_an_edit_though_it_has_the_first_ones_address():
    class Locked(Check):
        def __init__(self):
            self.lock = threading.Lock()

    metric = edited(Locked(), lock=None)
    metric.lock = threading.Lock()
    assert utils.copy_metrics([metric])[0].lock is metric.lock


@pytest.mark.skipif(RELEASE < (2, 9), reason="no DAG metric yet")
@pytest.mark.parametrize("run_async", [True, False])
def test_a_metric_inside_a_dag_keeps_its_arguments(run_async):
    from deepeval.metrics import DAGMetric
    from deepeval.metrics.dag import BinaryJudgementNode, DeepAcyclicGraph, VerdictNode

    class Agrees(Offline):
        def generate(self, prompt, schema):
            return schema(verdict=True, reason="yes")

        async def a_generate(self, prompt, schema):
            return self.generate(prompt, schema)

    verdicts = [VerdictNode(verdict=False, score=0), VerdictNode(verdict=True, child=Says("tea"))]
    root = BinaryJudgementNode(criteria="A drink?", evaluation_params=[LLMTestCaseParams.INPUT], children=verdicts)
    metric = DAGMetric(name="Drink", dag=DeepAcyclicGraph(root_nodes=[root]), model=Agrees())
    assert scores(answers("milk", "tea"), [metric], run_async=run_async) == [0, 1]


def test_a_model_named_by_a_string_is_loaded_once():
    loads = []

    class Embeds(Check):
        def __init__(self, model="small"):
            self.model = loads.append(model) or object() if isinstance(model, str) else model

        def holds(self, test_case):
            return True

    assert scores(answers("a", "b", "c"), [Embeds("large")]) == [1, 1, 1]
    assert loads == ["large"]


def test_an_inner_metric_that_loads_as_it_measures_is_never_copied_half_loaded():
    class Lazy(AnyOf):
        tokenizer = None

        def holds(self, test_case):
            if self.tokenizer is None:
                self.tokenizer, self.words = object(), ["tea"]
            return super().holds(test_case)

    (inner := Lazy()).measure(*answers("warm-up"))
    assert scores(answers("milk", "tea"), [AllOf([inner])]) == [0, 1]


class CachesInAProperty:
    word = functools.cached_property(lambda self: "tea")


class CachesInADict:
    def __init__(self):
        self.cache = {"other": "milk"}

    @property
    def word(self):
        return self.cache.setdefault("word", "tea")


class CachesBehindAFlag:
    def __init__(self):
        self.state, self.loaded, self.reads = "new", None, 0

    @property
    def word(self):
        self.reads += 1
        if self.state == "new":
            self.state, self.loaded = "loaded", "tea"
        return self.loaded


@pytest.mark.parametrize("config", [CachesInAProperty, CachesInADict, CachesBehindAFlag])
def test_an_argument_that_only_cached_something_leaves_each_copy_its_own_helpers(config):
    class Reads(Word):
        def __init__(self, config):
            self.word, self.helper, self.stamp = config.word, SimpleNamespace(), random.random()

    copies = utils.copy_metrics([Reads(config())] * 3)
    assert len({id(each.helper) for each in copies}) == 3


class Offline(DeepEvalBaseLLM):
    load_model = generate = a_generate = lambda self, *args, **kwargs: None

    def get_model_name(self):
        return "offline"


def test_a_built_in_preset_keeps_its_judge_and_its_edits():
    class Polite(GEval):
        def __init__(self, **options):
            params = [LLMTestCaseParams.ACTUAL_OUTPUT]
            super().__init__(name="Polite", criteria="Is it polite?", evaluation_params=params, **options)

    judge = Offline()
    [duplicate] = utils.copy_metrics([edited(Polite(model=judge), threshold=0.9)])
    assert (duplicate.model, duplicate.threshold, duplicate.criteria) == (judge, 0.9, "Is it polite?")


def test_steps_that_geval_generated_are_carried_over():
    class Generates(GEval):
        def measure(self, test_case):
            self.evaluation_steps, self.score = ["Read it."], 1.0

    metric = Generates(name="n", criteria="c", evaluation_params=[LLMTestCaseParams.INPUT], model=Offline())
    metric.measure(None)
    [duplicate] = utils.copy_metrics([metric])
    assert (duplicate.evaluation_steps, duplicate.score) == (["Read it."], None)


@pytest.mark.parametrize(
    ("aliases", "message"),
    [
        ({"phrase": "wanter"}, 'Wrong has no attribute "wanter" (did you mean "wanted"?)'),
        ({"prase": "wanted"}, 'Wrong takes no argument "prase" (did you mean "phrase"?)'),
        (["phrase"], "Wrong.param_aliases must be a dict"),
    ],
)
def test_a_wrong_alias_is_refused_by_name(aliases, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        type("Wrong", (Says,), {"param_aliases": aliases})("tea")


def test_a_sync_run_leaves_its_score_on_the_users_object_and_builds_no_copy():
    class Counts(Says):
        built = 0

        def __init__(self):
            super().__init__("tea")
            Counts.built += 1

    metric = Counts()
    assert scores(answers("milk", "tea"), [metric], run_async=False) == [0, 1]
    assert (metric.score, Counts.built) == (1, 1)


def test_a_pickle_does_not_need_this_package():
    metric = Says("tea")
    results(answers("tea"), [metric], run_async=False)
    assert b"deepeval_ext." not in pickle.dumps(metric)


def with_parts_that_point_back():
    metric = AllOf([Says("tea")])
    metric.parts[0].owner = metric
    return metric


def with_an_argument_that_points_back():
    class Keeps(Says):
        def __init__(self, owner):
            self.wanted, self.held = "tea", owner

    owner = SimpleNamespace()
    owner.metric = Keeps(owner)
    return owner.metric


@pytest.mark.parametrize(
    "build",
    [
        lambda: Closure("tea"),
        lambda: after(Says("tea"), lambda m: edited(m, hook=functools.cache(m.holds))),
        lambda: after(Helped(), lambda m: edited(m.helper, owner=m)),
        with_parts_that_point_back,
        with_an_argument_that_points_back,
    ],
)
def test_a_metric_that_refers_to_itself_is_still_collected(build):
    metric = build()
    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(metric.a_measure(*answers("tea")))
    utils.copy_metrics([metric])
    alive = weakref.ref(metric)
    del metric
    gc.collect()
    gc.collect()  # a copy's record holds the original until the copy has gone
    assert alive() is None


def test_a_class_without_a_constructor_still_refuses_arguments():
    with pytest.raises(TypeError, match="takes no arguments"):
        type("Bare", (BaseMetric,), {})("tea")


def test_a_signature_is_inspected_once_per_class(monkeypatch):
    class Fresh(Word):
        def __init__(self, word):
            self.word = word

    inspected, signature = [], inspect.signature
    monkeypatch.setattr(inspect, "signature", lambda target, **kw: inspected.append(target) or signature(target, **kw))
    utils.copy_metrics([Fresh("tea")])
    after_one = len(inspected)
    utils.copy_metrics([Fresh("milk")] * 20)
    assert len(inspected) == after_one > 0
