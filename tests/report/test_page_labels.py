"""The review, and the agreement in the report."""

import csv
import json
from pathlib import Path

import pytest
from pages import OPEN_EVERYTHING, cells
from playwright.sync_api import expect
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, add_labels, case, cli, judged, review_data, save

STOCK = [path for path in (FIXTURES / "stock").glob("*.json") if "temp" not in path.name]  # which has no verdict


def four_answers():
    asked = {"params": {"criteria": "Is it kind?", "threshold": 0.5}}
    return save("run.json", [case(f"q{n}", judged(n % 2, reason=f"why {n}", extra=asked)) for n in range(4)])


def download(page):
    with page.expect_download() as started:
        page.click("#download")
    assert started.value.suggested_filename == "labels.csv"
    started.value.save_as("labels.csv")
    with open("labels.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def shown(page):
    return page.locator("#item .field .box").first.inner_text()


def test_labels_given_by_key_survive_a_reload_and_are_read_by_agreement(report):
    page, seen = report(four_answers(), "--review", "4"), []
    assert "Is it kind?" in page.inner_text(".asks")
    for keys in (["p"], ["s"], ["n", *"=p+f", "Enter", "f"]):
        seen.append(shown(page))
        for key in keys:
            page.keyboard.press(key)
    page.reload()
    expect(page.locator("#position")).to_have_value("4")
    page.click("#pass")
    assert "3 of 4" in page.inner_text("#done")
    assert page.inner_text("#done code") == "deepeval-ext agreement run.json --labels labels.csv"
    rows = download(page)
    assert [(row["human"], row["note"]) for row in rows] == [
        ("pass", ""),
        ("skip", ""),
        ("fail", "'=p+f"),
        ("pass", ""),
    ]
    assert [row["input"] for row in rows[:3]] == seen
    assert "3 of 4 results" in cli("agreement", "run.json", "--labels", "labels.csv").out
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#pass")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("f")
    assert download(page)[-1]["human"] == "fail"


@pytest.mark.parametrize("run", [SHOP_AFTER, FIXTURES / "stock" / "4.3.1-traced.json"], ids=["ours", "traced"])
def test_the_file_holds_no_verdict(run):
    data = review_data(run, "--review", "60")
    assert data["items"] and data["tab"]["en"].startswith("Review · ")
    del data["words"]
    for telltale in ("score", "reason", "success", "passed", "failed", "outcome", "evidence", "metricsData"):
        assert f'"{telltale}"' not in json.dumps(data)


@pytest.mark.ci_only
def test_users_text_stays_text_in_the_japanese_page_and_in_its_download(report):
    save("run.json", [case(AWKWARD, judged(1, "Faithfulness"), actualOutput='=HYPERLINK("a","b")\n2行目')])
    page = report("run.json", "--review", "2", locale="ja-JP")
    assert "<img src=x" in shown(page) and "検索" in page.inner_text(".asks") and "不合格" in page.inner_text("#fail")
    page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'Process', code: 'KeyF'}))")
    [row] = download(page)
    assert (row["human"], row["actual_output"]) == ("fail", '\'=HYPERLINK("a","b")\n2行目')


@pytest.mark.ci_only
def test_a_review_carries_on_from_a_file_and_loses_none_of_it(report):
    page = report(four_answers(), "--review", "4")
    for note in ("- unsure", "'- quoted", "", "last"):
        page.fill("#note", note)
        page.click("#skip" if "-" in note else "#pass")
    first = download(page)
    page.evaluate("localStorage.clear()")
    assert sorted(download(report("run.json", "--review", "2", "--labels", "labels.csv")), key=str) == sorted(
        first, key=str
    )
    page = report("run.json", "--review", "4", "--labels", "labels.csv", state="1")
    expect(page.locator("#note")).to_have_value("- unsure")


@pytest.mark.ci_only
def test_the_later_of_the_browsers_answer_and_the_files_counts(report):
    page = report(four_answers(), "--review", "4")
    page.keyboard.type("pppp")
    download(page)
    page.keyboard.type("g1\nfg2\nc")
    lines = Path("labels.csv").read_text(encoding="utf-8").splitlines()
    Path("labels.csv").write_text("\n".join([*lines[:4], lines[4].replace('"pass"', '"fail"')]), encoding="utf-8")
    page = report("run.json", "--review", "4", "--labels", "labels.csv")
    assert [row["human"] for row in download(page)] == ["fail", "pass", "fail"]
    expect(page.locator("#position")).to_have_value("2")


def test_a_double_click_labels_one_result_and_the_address_holds_only_a_number(report):
    page = report(four_answers(), "--review", "4")
    page.dblclick("#pass")
    assert page.url.endswith("#2") and len(download(page)) == 1
    page.keyboard.type("sps")
    for number in "24":
        page.click("#skipped")
        expect(page.locator("#position")).to_have_value(number)


@pytest.mark.ci_only
def test_the_review_shows_all_that_the_judge_was_given_under_japanese_names(report):
    params = {"car_model": "Prius", "evaluation_params": ["content", "tags"], "model": "judge"}
    extra = {"params": params, "question": {"prompt": "Polite?"}, "evidence": {"evaluation_steps": ["Read it"]}}
    turn = {"role": "assistant", "toolsCalled": [{"name": "look", "output": "found"}], "mcp": {"uri": "file:a"}}
    about = {"chatbotRole": "a mechanic", "userDescription": "an owner", "tags": ["vip"], "turns": [turn]}
    page = report(save("run.json", [case("q", judged(1, extra=extra), **about)]), "--review", "2", "--lang", "ja")
    text = page.inner_text("#item")
    assert all(
        each in text for each in ["Prius", "Polite?", "Read it", "a mechanic", "an owner", "vip", "found", "file:a"]
    )
    assert [name for name in page.locator("#item :is(dt, h4)").all_text_contents() if name.isascii()] == [
        "car_model",
        "uri",
    ]
    page.keyboard.press("p")
    assert page.inner_text("#done code").endswith("--lang ja")


@pytest.mark.ci_only
def test_a_browser_that_keeps_nothing_says_so_and_still_downloads(report):
    page = report(four_answers(), "--review", "2")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.keyboard.press("p")
    assert "Download" in page.inner_text(".problem") and len(download(page)) == 1


@pytest.mark.ci_only
@pytest.mark.parametrize("run", [SHOP_AFTER, *sorted(STOCK)], ids=lambda path: path.stem)
def test_every_kind_of_case_can_be_reviewed(report, run):
    page = report(run, "--review", "6")
    while not page.locator("#done").count():
        page.evaluate(OPEN_EVERYTHING)
        assert page.locator("#item .text").count()
        page.keyboard.press("p")
    assert {row["human"] for row in download(page)} == {"pass"}


def test_the_report_shows_the_agreement_and_leads_to_each_disagreement(report):
    add_labels(four_answers(), ["fail", "fail", "fail", "pass"])
    page = report("run.json", "--labels", "labels.csv")
    section = page.locator("#agreement")
    assert cells(section.locator("table")) == [["Judge passed", "1", "1"], ["Judge failed", "0", "2"]]
    assert all(text in section.inner_text() for text in ("0.50", "False passes (1)", "why 1", "drawn at random"))
    section.locator("button.link").click()
    expect(page.locator(".case[open]")).to_contain_text("why 1")
    page.click("#language")
    assert "誤った合格" in section.inner_text()
