"""From what was typed to what was meant: runs, a baseline, labels, metrics and limits."""

import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from deepeval_ext.analysis.gates import regression
from deepeval_ext.analysis.gates.baseline import Baseline, choose_baseline
from deepeval_ext.analysis.gates.limits import RunLimits
from deepeval_ext.analysis.labels.label_file import LabelFileError, read_labels
from deepeval_ext.analysis.labels.sampling import Population
from deepeval_ext.errors import UsageError
from deepeval_ext.report.words import Words
from deepeval_ext.results.identity import MetricKey, metric_keys
from deepeval_ext.results.reader import NotARunError, RunFileError, load_run
from deepeval_ext.results.result_ids import metric_name
from deepeval_ext.results.run import SavedRun
from deepeval_ext.storage import finder
from deepeval_ext.text import one_line


def find_runs(named: list[Path]) -> dict[Path, SavedRun]:
    runs: dict[Path, SavedRun] = {}
    for path, run in map(finder.find_run, named) if named else [finder.find_run(None)]:
        if any(map(path.samefile, runs)):
            raise UsageError(f"{path} is given twice")
        runs[path] = run
    return runs


def find_baseline(named: Path, path: Path, run: SavedRun, run_was_named: bool) -> Baseline | None:
    """The run to compare the one at `path` with. None if there is none yet."""
    if not named.is_dir():
        try:
            found, earlier = finder.find_run(named)
        except finder.NoSuchRunError:
            return None
        if not run_was_named and found.samefile(path):
            raise UsageError(f"{found} is itself the latest run: make a new run, or name the one to compare it with")
        return Baseline(found, earlier, {})
    # Neither a copy of the run nor one of the shards that it was merged from is a run before it.
    others = (
        (file, other)
        for file, other in finder.load_runs(finder.files_before(path, named))
        if not (other.info.id and other.info.finished_at and other.info == run.info) and not run.was_merged_from(other)
    )
    return choose_baseline(others, run)


def compare(
    baseline: Baseline, run: SavedRun, noisy: list[str] | None, min_drop: float, allow_missing: bool, max_errors: int
) -> regression.Comparison:
    keys = metric_keys(run) | metric_keys(baseline.run) if noisy else ()
    titles = frozenset(title for typed in noisy or () for title in find_metrics(typed, keys, "--noisy"))
    return regression.compare(baseline.run, run, regression.Rules(titles, min_drop, allow_missing, max_errors))


def read_population(run: SavedRun, label_files: list[Path], words: Words) -> Population:
    try:
        return Population(run, [label for path in label_files for label in read_labels(path)])
    except LabelFileError as error:
        raise UsageError(words(error.problem, **error.values)) from None


def readable(paths: Iterable[Path]) -> Iterator[tuple[Path, SavedRun]]:
    """For a list or a trend, which one damaged file should not hold up."""
    for path in paths:
        try:
            yield path, load_run(path)
        except NotARunError:
            continue
        except RunFileError as error:
            print(f"deepeval-ext: {one_line(str(error), 2000)} (left out)", file=sys.stderr)


def find_metrics(typed: str, keys: Collection[MetricKey], flag: str) -> list[str]:
    """The titles of a metric on all its steps, or with `@step` on that one. `Tone` will do for `Tone [GEval]`."""
    name, _, step = map(str.strip, typed.rpartition("@"))
    for sought, among in [(typed, keys), (name, [key for key in keys if key.step == step])]:
        exact = [key for key in among if key.name == metric_name(sought)]
        found = exact or [key for key in among if key.name.startswith(f"{sought} [")]
        if len({key.name for key in found}) == 1:
            return sorted(key.title for key in found)
    known = ", ".join(sorted(key.title for key in keys)) or "none"
    raise UsageError(f"{flag} {typed}: the run has no such metric, only {known}")


def read_limits(rates: list[str], cost: float | None, errors: int, metrics: Collection[MetricKey]) -> RunLimits:
    if cost is not None and not cost >= 0:
        raise UsageError(f"--max-cost {cost}: give an amount in dollars, such as 0.5")
    limits = RunLimits(None if rates else 1.0, {}, cost, errors)
    for text in rates:
        typed, has_metric, rate = text.rpartition("=")
        if not has_metric:
            limits = replace(limits, pass_rate=max(_share(rate, text), limits.pass_rate or 0))
        else:  # a run that crashed has no metrics, and what it needs to be told is that it crashed
            for title in find_metrics(typed, metrics, "--min-pass-rate") if metrics else [typed]:
                limits.metric_pass_rates[title] = max(_share(rate, text), limits.metric_pass_rates.get(title, 0))
    return limits


def _share(rate: str, argument: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(rate[:-1]) / 100 if rate.endswith("%") else float(rate)) <= 1:
            return share
    raise UsageError(f"--min-pass-rate {argument}: give a rate from 0 to 1, as in 0.9, 90% or METRIC=0.9")
