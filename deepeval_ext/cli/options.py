"""The arguments and options that several commands take."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Language(str, Enum):
    en = "en"
    ja = "ja"


RUN_HELP = "A run file, a folder for its latest, or a run's identifier. Default: the latest run."
Run = Annotated[Path | None, Argument(metavar="[RUN]", help=RUN_HELP)]
Runs = Annotated[list[Path] | None, Argument(metavar="[RUN]...", help=RUN_HELP)]
Answers = Annotated[list[Path] | None, Option("--output", "-o", help="Also write a .md or .json file. Repeatable.")]
By = Annotated[
    str | None,
    Option(metavar="KEY", help="Group by tag, metadata.NAME, hyperparameters.NAME, pytest.NAME or run (for several)."),
]
Lang = Annotated[Language, Option(help="The language of the answer.")]
MaxErrors = Annotated[
    int, Option(min=0, metavar="N", help="Accept so many errored cases and tests that failed outside a metric.")
]
Noisy = Annotated[
    list[str] | None,
    Option(metavar="METRIC", help="One case going from pass to fail is no regression of this metric. Repeatable."),
]
MinDrop = Annotated[float, Option(min=0, help="Let smaller drops in mean score or pass rate pass, e.g. 0.03.")]
AllowMissing = Annotated[bool, Option("--allow-missing", help="Accept cases and metrics that vanished.")]
