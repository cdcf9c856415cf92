"""Runs in words: what went wrong in them outside their metrics' verdicts, and the list of them."""

from collections.abc import Collection, Iterable
from pathlib import Path

from deepeval_ext.analysis.summaries.totals import RunVerdict, count_cases, verdict_of
from deepeval_ext.report import figures
from deepeval_ext.report.document import Block, Cell, Document, Items, Table, Tone, listing, shortened
from deepeval_ext.report.wording import hyperparameters as hyperparameter_wording
from deepeval_ext.report.words import Words
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.named_values import ValuesByName, hyperparameters_of
from deepeval_ext.results.run import FailedTest, SavedRun
from deepeval_ext.text import one_line

_TONES: dict[RunVerdict, Tone] = {"passed": "good", "failed": "bad"}
_LONGEST_ERROR = 300
_MOST_TESTS_OF_A_RUN = 5


def case_title(case: SavedCase, name: str | None = None) -> str:
    """Enough to know a case by: its name if it has one, and its scenario, its input or else its output."""
    parts = filter(None, (name or case.given_name, case.scenario or case.question or case.answer))
    return ": ".join(one_line(part, 80) for part in parts) or case.name or "?"


def gaps(runs: Collection[SavedRun], words: Words) -> list[str]:
    """What the runs' cases do not show."""
    counts = {
        "interrupted": any(run.info.status == "interrupted" for run in runs),
        "cases_unstarted": sum(len(run.unstarted_test_cases) for run in runs),
        "tests_failed": sum(len(run.failed_tests) for run in runs),
        "tests_skipped": sum(len(run.skipped_tests) for run in runs),
    }
    return [words(key, n=count) for key, count in counts.items() if count]


def headline(verdict: RunVerdict, words: Words) -> Cell:
    return Cell(words(f"verdict.{verdict}"), _TONES.get(verdict, "open"))


def errors(name: str, run: SavedRun, words: Words) -> list[Items]:
    """Its failed tests, and its errored and unstarted cases. `name` may be empty, if it is the only run."""

    def describe(case: SavedCase) -> str:
        return _with_error(case_title(case), case.first_error, words)

    errored = listing(_named(name, words("errored_cases"), words), run.errored_cases, describe, words)
    heading = _named(name, words("unstarted_cases"), words)
    unstarted = listing(heading, run.unstarted_test_cases, lambda case: words.quote(case_title(case)), words)
    return _failed_tests(name, run, words) + errored + unstarted


def _failed_tests(name: str, run: SavedRun, words: Words) -> list[Items]:
    def describe(test: FailedTest) -> str:
        place = words("aside", text=words.quote(test.location)) if test.location else ""
        return _with_error(test.name, test.error, words) + place

    return listing(_named(name, words("failed_tests"), words), run.failed_tests, describe, words)


def _named(name: str, text: str, words: Words) -> str:
    return f"{name}: {text}" if name else text


def _with_error(title: str, error: str | None, words: Words) -> str:
    return f"{words.quote(title)} — {words.quote(error, _LONGEST_ERROR) if error else words('no_cause')}"


def too_many_errors(errors: int, accepted: int, words: Words) -> list[str]:
    key = "errors.too_many" if errors > accepted else "errors.accepted"
    return [words(key, n=errors, accepted=accepted, flag=words.escape(f"--max-errors {errors}"))] if errors else []


def document(runs: Iterable[tuple[Path, SavedRun]], words: Words) -> Document:
    """The runs are taken one at a time, as a folder of them may not fit in memory."""
    rows: list[dict[str, Cell]] = []
    hyperparameters: list[ValuesByName] = []
    failures: list[Block] = []
    for path, run in runs:
        rows.append(_row(path, run, words))
        hyperparameters.append(hyperparameters_of(run))
        failures += _failed_tests(words.quote(str(path), 1000), run, words)
    for row, text in zip(rows, _differing(hyperparameters, words), strict=True):
        row |= {"hyperparameters": Cell(words.quote(text, 400)), "file": row.pop("file")}
    columns = [column for column in rows[0] if any(row[column].text for row in rows)]
    table = Table(
        [words(f"runs.{column}") for column in columns],
        [[row[column] for column in columns] for row in rows],
        [columns.index(name) for name in ("passed", "failed", "errored", "failed_tests", "cost") if name in columns],
    )
    return Document(None, blocks=[table, *(shortened(each, _MOST_TESTS_OF_A_RUN) for each in failures)])


def _row(path: Path, run: SavedRun, words: Words) -> dict[str, Cell]:
    counts = count_cases(run.cases)
    finished, git, cost = run.info.finished_at, run.info.git, run.cost
    return {
        "finished": Cell(f"{finished.astimezone():%Y-%m-%d %H:%M:%S}" if finished else ""),
        "result": headline(verdict_of(run), words),
        **{status: Cell(f"{counts[status]:,}") for status in ("passed", "failed", "errored")},
        "failed_tests": Cell(f"{len(run.failed_tests):,}" if run.failed_tests else ""),
        "cost": Cell("" if cost is None else figures.money(cost)),
        "commit": Cell(words.quote(git.commit[:7]) + ("*" if git.dirty else "") if git else ""),
        "name": Cell(words.quote(run.identifier or "")),
        "file": Cell(words.quote(str(path), 1000)),
    }


def _differing(runs: list[ValuesByName], words: Words) -> list[str]:
    """For each run, its values of the hyperparameters that are not the same throughout."""
    taken = {name: [value for run in runs for value in run.get(name, [None])] for run in runs for name in run}
    short = {
        name: hyperparameter_wording.shortened(values, words) for name, values in taken.items() if len(set(values)) > 1
    }
    return [
        ", ".join(
            f"{name}={hyperparameter_wording.alternatives(run[name], short[name])}" for name in short if name in run
        )
        for run in runs
    ]
