"""The manual's links, its code and its output. docs/development.md says how each kind of block is read."""

import re
import runpy
import shlex
import shutil
import threading
from itertools import takewhile

import pytest
from markdown_it import MarkdownIt
from run_builders import cli
from sandbox import REPOSITORY

import deepeval_ext

HOTEL = REPOSITORY / "examples/hotel"
PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")]
MANUAL = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*/*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    headings = (parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def named_files(page):
    found = (re.fullmatch(r"# (\w+\.py)\n(.*)", block, re.DOTALL) for block in blocks(page, "python"))
    return [(HOTEL / block[1], block[2]) for block in found if block]


def test_every_link_leads_to_a_file_and_a_heading():
    def is_broken(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert [(page.name, link) for page in PAGES for link in links(page) if is_broken(page, link)] == []


def test_the_guides_show_the_examples_as_they_are():
    shown = [(file, code) for page in MANUAL if page.parent.name == "guides" for file, code in named_files(page)]
    assert [file.name for file, code in shown if code not in file.read_text(encoding="utf-8")] == []
    assert {file.name for file in set(HOTEL.glob("*.py")) - dict(shown).keys()} == {"concierge.py", "stand_in.py"}


@pytest.fixture(scope="module")
def environment():
    stand_in = runpy.run_path(str(HOTEL / "stand_in.py"))
    with stand_in["Server"](("127.0.0.1", 0), stand_in["Gemini"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield {"GOOGLE_GEMINI_BASE_URL": address, "GOOGLE_API_KEY": "stand-in", "DEEPEVAL_RESULTS_FOLDER": None}
        server.shutdown()


def output_of(command, sandbox, environment):
    status = int(found[1]) if (found := re.search(r"# exits (\d)", command)) else 0
    words = [word for word in shlex.split(command, comments=True) if word != "--open"]
    variables = dict(word.split("=") for word in takewhile(lambda word: "=" in word, words))
    program, *arguments = words[len(variables) :]
    if program == "deepeval-ext":
        return cli(*arguments, status=status).out
    return sandbox.run(program, *arguments, status=status, **environment | variables)


def pattern_of(line):
    """Prices follow the installed price list, and the width of a table follows the terminal."""
    escaped = r"\s+".join(map(re.escape, line.split()))
    return re.sub("─+", "─+", re.sub(r"\\\$0\\\.\d+", r"\\$\\d\\.\\d+", escaped)).replace("…", ".*?")


@pytest.mark.ci_only
@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_a_page_runs_and_prints_what_it_shows(page, sandbox, environment, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    shutil.copytree(HOTEL, sandbox.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    for file, code in named_files(page):
        if not file.exists():
            sandbox.write(file.name, code)
    if snippets := [block for block in blocks(page, "python") if not re.match(r"# \w+\.py\n", block)]:
        sandbox.python("\n".join(snippets), **environment)
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        rest = output = output_of(command, sandbox, environment)
        for line in shown:
            found = re.search(pattern_of(line), rest)
            assert found, f"`{command}` did not print {line!r}, but:\n{output}"
            rest = rest[found.end() :]


def test_dir_lists_the_names_that_the_manual_shows_and_no_internals():
    manual = "".join(
        (REPOSITORY / page).read_text(encoding="utf-8") for page in ("docs/reference/python.md", "patches.md")
    )
    assert "LangChainModel" in dir(deepeval_ext)
    assert [name for name in dir(deepeval_ext) if not re.search(rf"(`|## ){name}\b", manual)] == []
