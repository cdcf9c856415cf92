"""The files that `-o` names."""

from collections.abc import Collection, Iterable
from pathlib import Path

from deepeval_ext.errors import UsageError
from deepeval_ext.report import markdown
from deepeval_ext.report.spreadsheet import write_csv
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.writer import encode


def prepare(output: Path, being_read: Iterable[Path], extensions: Collection[str] = ()) -> None:
    """Make the folder of a file that is to be written. Refuse one that is being read, or is of no known format."""
    if extensions and output.suffix.lower() not in extensions:
        raise UsageError(f"{output}: the name must end in {' or '.join(extensions)}, which sets the format")
    output.parent.mkdir(parents=True, exist_ok=True)
    if output.exists() and any(path.exists() and output.samefile(path) for path in being_read):
        raise UsageError(f"{output} is one of the files being read, and would be overwritten: name another file")


def write_export(run: SavedRun, path: Path, language: str) -> None:
    if path.suffix.lower() == ".csv":
        return write_csv(run, path)
    is_markdown = path.suffix.lower() == ".md"
    words = markdown.markdown_words(language)
    lines = map(str.encode, markdown.result_lines(run, words)) if is_markdown else map(encode, run.records())
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)
