"""`load_run`, and the `Run` that it gives: one that shows its summary in a notebook and writes its own report."""

import io
import os
from html import escape
from pathlib import Path
from typing import Any

from deepeval_ext.analysis.summaries.groups import name_runs
from deepeval_ext.analysis.summaries.variants import group_runs
from deepeval_ext.report import files, html
from deepeval_ext.report.page_overview import Report
from deepeval_ext.report.wording import summary
from deepeval_ext.report.words import Words
from deepeval_ext.results.finishing import unfinished_cases
from deepeval_ext.results.identity import group_repeats
from deepeval_ext.results.run import SavedRun
from deepeval_ext.storage.finder import find_run


class Run(SavedRun):
    """One run: DeepEval's own JSON, with keys added and none renamed. It displays as its summary."""

    __slots__ = ("_path",)  # outside the model, so that one run read from two files is still equal to itself

    def report(
        self, path: str | os.PathLike[str], *, by: str | None = None, title: str | None = None, lang: str | None = None
    ) -> Path:
        """Write the HTML report, and return its path. The options are those of `deepeval-ext report`."""
        output = Path(path)
        files.prepare(output, [self._source])
        html.write_page(Report(name_runs({self._source: self}), by, title, lang), output)
        return output

    def to_test_cases(self, *, unfinished: bool = False) -> list[Any]:
        """DeepEval's own test cases, to be judged again: `evaluate(run.to_test_cases(), metrics)`.

        With `unfinished`, only the cases and steps that errored in a metric, and those that were never started.
        Warns if some of them cannot be restored whole.
        """
        from deepeval_ext.restoring import restore_cases  # which imports DeepEval, as nothing else here does

        return restore_cases(self, unfinished_cases(self) if unfinished else self.cases)

    def __repr__(self) -> str:
        from rich.console import Console

        from deepeval_ext.report.terminal import print_document

        runs, text = name_runs({self._source: self}), io.StringIO()
        document = summary.document(group_runs(dict.fromkeys(runs, group_repeats(self))), runs, Words())
        print_document(document, Words(), Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue().rstrip()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre; overflow-x: auto">{escape(repr(self))}</pre>'

    @property
    def _source(self) -> Path:
        return getattr(self, "_path", Path("run"))


def load_run(path: str | os.PathLike[str] | None = None) -> Run:
    """Read a run: a file, the latest in a folder, the latest with that `identifier`, or the latest of all.

    Raises `RunFileError`, a `ValueError`, if there is none, or it is damaged.
    """
    file, found = find_run(None if path is None else Path(path))
    run = Run.model_construct()
    run.__setstate__(found.__getstate__())
    object.__setattr__(run, "_path", file.absolute())
    return run
