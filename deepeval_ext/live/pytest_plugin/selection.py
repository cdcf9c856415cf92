"""How pytest was told to choose its tests, so that a subset is never taken for the whole suite."""

import os
from pathlib import Path

import pytest

from deepeval_ext.results.secrets import Secrets
from deepeval_ext.storage.folders import DataFolder

_FLAGS = {"lf": "--lf", "stepwise": "--stepwise"}
_WITH_A_TEXT = {"keyword": "-k", "markexpr": "-m"}
_WITH_LISTS = {"deselect": "--deselect", "ignore": "--ignore", "ignore_glob": "--ignore-glob"}


def selection_of(config: pytest.Config) -> dict[str, list[str]]:
    given, mask = vars(config.option), Secrets.of_environment().mask_message
    options = [flag for name, flag in _FLAGS.items() if given.get(name)]
    options += [f"{flag} {given[name]}" for name, flag in _WITH_A_TEXT.items() if given.get(name)]
    options += [f"{flag} {value}" for name, flag in _WITH_LISTS.items() for value in given.get(name) or ()]
    if given.get("splits"):  # pytest-split. As one option, so that a merge of all the groups has none of it
        options.append(f"--splits {given['splits']} --group {given.get('group')}")
    return {"paths": list(map(mask, _paths(config))), "options": list(map(mask, options))}


def _paths(config: pytest.Config) -> list[str]:
    def from_the_root(argument: str, folder: Path) -> str:
        path, colons, test = argument.partition("::")
        return DataFolder(config.rootpath).shorten(Path(os.path.abspath(folder / path))).as_posix() + colons + test

    paths = {from_the_root(argument, config.invocation_params.dir) for argument in config.args}
    usual = {from_the_root(path, config.rootpath) for path in config.getini("testpaths")}
    is_everything = config.args_source is pytest.Config.ArgsSource.TESTPATHS or "." in paths or paths == usual
    return [] if is_everything else sorted(paths)
