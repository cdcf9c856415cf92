import csv
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from run_builders import AWKWARD, SHOP_AFTER, SHOP_BEFORE, case, cli, crashed, result, save

from deepeval_ext.report.spreadsheet import MOST_COLUMNS


def exported(cases, name):
    cli("export", save("run.json", cases), "-o", name)
    return Path(name)


def csv_rows(cases):
    with exported(cases, "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def inline_tokens(path):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(path.read_text(encoding="utf-8"))
    return [token for block in blocks for token in block.children or ()]


def test_the_csv_tells_excel_that_it_is_utf8():
    assert exported([case("返金", result(1))], "out.CSV").read_bytes().startswith(b"\xef\xbb\xbf")


def test_the_csv_has_a_row_per_result_with_its_params_and_extra():
    second = result(-0.5, "B", extra={"position": -1, "evidence": {"claims": ["返金"]}})
    rows = csv_rows([case('返金, "14日"\nです', result(1, "A", params={"fact": "14日"}), second)])
    assert [(row["metric"], row["score"], row["params.fact"], row["extra.position"]) for row in rows] == [
        ("A", "1.0", "14日", ""),
        ("B", "-0.5", "", "-1"),
    ]
    assert (rows[1]["input"], rows[1]["extra.evidence.claims"]) == ('返金, "14日"\nです', '["返金"]')


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "\n=1", "＝1+1"])
def test_no_cell_runs_as_a_formula(text):
    [row] = csv_rows([case(text, result(1, text, params={"p": text}))])
    assert row["input"] == row["metric"] == row["params.p"] == f"'{text}"


def test_a_cell_too_long_for_excel_is_cut_and_says_so():
    [row] = csv_rows([case("😀" * 20_000, result(1))])
    assert len(row["input"].encode("utf-16-le")) // 2 <= 32_767 and "20,000 characters" in row["input"]


def test_keys_that_differ_in_every_case_do_not_each_get_a_column():
    rows = csv_rows([case("q", result(1, extra={f"key{n}": n})) for n in range(300)])
    assert len(rows[0]) == MOST_COLUMNS + 1
    assert json.loads(rows[-1]["other"]) == {"extra.key299": 299}


def test_awkward_text_is_legible_in_a_csv_and_exact_in_json_lines():
    cases = [case(AWKWARD, result(1, params={"p": [AWKWARD]}))]
    assert "\\x1b[2J \\x00 \\ud83d 返金" in csv_rows(cases)[0]["input"]
    [record] = map(json.loads, exported(cases, "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert (record["input"], record["params"]) == (AWKWARD, {"p": [AWKWARD]})


def test_export_tells_of_cases_that_have_no_row():
    path = save("run.json", [case("a", result(1)), case("b", status="errored", error="crashed")])
    assert "1 case had no metric result" in cli("export", path, "-o", "out.md").out


@pytest.mark.parametrize(
    "text", ["<b>a</b>", "a | b \\| c", "`a``", "[a](https://example.com) @team #1", " *a* ", "a\\"]
)
def test_users_text_stays_text_in_a_markdown_table(text):
    tokens = inline_tokens(exported([case(f"{text}\n{text}", result(1), actualOutput="last")], "out.md"))
    assert [token.content for token in tokens if token.type != "text"][1:5] == [text, "<br>", text, "last"]


def test_users_text_stays_text_in_a_comparison():
    runs = [save(f"{n}.json", [case(AWKWARD, result(n, AWKWARD, params={"p": f"{AWKWARD}{n}"}))]) for n in (1, 0)]
    cli("compare", *runs, "-o", "out.md", "-o", "out.json", status=1)
    tokens = inline_tokens(Path("out.md"))
    assert {token.type for token in tokens if "@team" in token.content} == {"code_inline"}
    assert json.loads(Path("out.json").read_bytes())["regressed"][0]["input"] == AWKWARD


def test_markdown_and_json_say_what_the_terminal_says():
    out = cli("compare", SHOP_BEFORE, SHOP_AFTER, "-o", "new/out.md", "-o", "new/out.json", status=1).out
    markdown, data = Path("new/out.md").read_text(encoding="utf-8"), json.loads(Path("new/out.json").read_bytes())
    assert markdown.startswith("## Regression\n") and "<br>-0.111 [-0.808, +0.586] |" in markdown
    assert [len(data[name]) for name in ("regressed", "fixed", "new", "vanished")] == [3, 1, 1, 0]
    assert [metric["name"] for metric in data["metrics"] if metric["regressed"]] == ["Mentions"]
    assert len(data["reasons"]) == 3 and data["hyperparameters"] == {"prompt": {"before": ["v1"], "after": ["v2"]}}
    for line in [*data["reasons"], "prompt: v1 → v2", "the answer is empty"]:
        assert line in out and line in markdown.replace("`", "")


def test_a_long_list_is_cut_for_people_and_whole_in_json():
    runs = [save(f"{score}.json", [case(f"q{n}", result(score)) for n in range(40)]) for score in (1, 0)]
    assert "and 15 more" in cli("compare", *runs, "-o", "out.md", "-o", "out.json", status=1).out
    assert "and 15 more" in Path("out.md").read_text(encoding="utf-8")
    assert len(json.loads(Path("out.json").read_bytes())["regressed"]) == 40


def test_the_markdown_fits_a_comment_and_keeps_its_verdict():
    def cases(score):
        return [
            case(
                "😀" * 300 + f"{n}",
                *(result(score, f"{m}{'`' * 150}", params={"p": f"{score}" * 300}) for m in range(99)),
            )
            for n in range(26)
        ]

    failed = [crashed(f"{n}{'x' * 300}", "e" * 999) for n in range(99)]
    runs = [save(f"{score}.json", cases(score), failedTests=failed) for score in (1, 0)]
    cli("compare", *runs, "-o", "out.md", status=1)
    text = Path("out.md").read_text(encoding="utf-8")
    assert 30_000 < len(text.encode("utf-16-le")) // 2 <= 65_536
    assert text.startswith("## Regression") and "### Regressed (26)" in text


@pytest.mark.parametrize("command", [["export"], ["summary"], ["compare", "whole.json"]], ids=lambda words: words[0])
def test_markdown_lists_the_failed_tests_in_either_language(command):
    save("whole.json", [case("q", result(1))])
    save("run.json", [case("q", result(1))], failedTests=[crashed(r"test_faq[\u8fd4\u54c1]")])
    for language, heading in [("en", "failed outside any metric"), ("ja", "メトリクス以外の原因で失敗")]:
        cli(*command, "run.json", "-o", "out.md", "--lang", language, status=2 if "compare" in command else 0)
        text = Path("out.md").read_text(encoding="utf-8")
        assert "`test_app.py::test_faq[返品]` — `ConnectionError: the app is down`" in text and heading in text
        assert not text.startswith(("## Passed", "## No regression", "## 合格", "## 悪化なし"))


def test_a_score_is_not_rounded_onto_its_threshold():
    before, after = (save(f"{score}.json", [case("q", result(score, threshold=0.7))]) for score in (1, 0.69999996))
    assert "failed (0.69999996)" in cli("compare", before, after, status=1).out
    cli("export", after, "-o", "out.md")
    assert "| failed | 0.69999996 | 0.7 |" in Path("out.md").read_text(encoding="utf-8")


def test_a_row_says_which_run_it_is_from_and_what_the_app_cost():
    both = case("q", result(0), result(None, "Other", error="503"), tokenCost=0.02, completionTime=1.5)
    info = {"finishedAt": "2026-12-31T10:00:00.123Z", "git": {"commit": "abc"}}
    cli("export", save("run.json", [both], info, identifier="nightly"), "-o", "rows.jsonl")
    row = json.loads(Path("rows.jsonl").read_bytes().splitlines()[0])
    columns = ("finished_at", "identifier", "commit", "token_cost", "completion_time", "case_status")
    assert [row[column] for column in columns] == ["2026-12-31T10:00:00+00:00", "nightly", "abc", 0.02, 1.5, "failed"]
