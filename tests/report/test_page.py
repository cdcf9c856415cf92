"""The HTML report, opened from a file in real Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, SHOP_BEFORE, case, cli, result, save

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
OPEN_EVERYTHING = """async () => {
  for (let closed; (closed = document.querySelectorAll("details:not([open])")).length; ) {
    await Promise.all([...closed].map((each) => new Promise((done) => { each.ontoggle = done; each.open = true; })));
  }
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("Chromium is neither on PATH nor named in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def report(browser):
    """Opens the report of some arguments. Any script error, or request for anything but the file, fails the test."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: trouble.append(error.stack))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def open_report(*arguments, state=""):
        cli("report", *arguments, "-o", "report.html")
        page.goto("about:blank")
        page.goto(f"{Path('report.html').absolute().as_uri()}#{state}")
        page.locator("#list > *").first.wait_for()
        return page

    yield open_report
    page.close()
    assert trouble == []


def titles(page):
    return page.locator(".case .title > .clip").all_text_contents()


def open_case(page, title):
    element = page.locator(".case", has_text=title).first
    element.locator("summary").first.click()
    expect(element.locator(".detail")).to_be_visible()
    return element


def cells(table):
    return [row.locator("td").all_text_contents() for row in table.locator("tbody tr").all()]


def test_the_top_has_the_verdict_the_counts_and_each_metric(report):
    page = report(SHOP_AFTER)
    assert page.locator("#run .verdict strong").text_content() == "Failed"
    assert page.locator("#run .tile").all_text_contents() == ["11Passed", "4Failed", "1Errored"]
    expect(page.locator("#run .facts")).to_contain_text("prompt v2")
    faithfulness = page.locator("#metrics tr", has_text="Faithfulness")
    expect(faithfulness.locator("div.rate")).to_have_text("70%39.7% to 89.2%")
    bins, threshold = (faithfulness.locator(part).bounding_box() for part in (".bins", ".threshold"))
    assert (threshold["x"] - bins["x"]) / bins["width"] == pytest.approx(0.7, abs=0.01)
    statuses = [mark.get_attribute("title") for mark in page.locator(".case > summary > .mark").all()]
    assert statuses == ["failed"] * 4 + ["errored"] + ["passed"] * 11


def test_an_interrupted_run_is_not_called_passed(report):
    page = report(
        save("run.json", [case("q", result(1))], {"status": "interrupted"}, evaluationCost=0.25, runDuration=75)
    )
    assert page.locator("#run .verdict strong").text_content() == "Interrupted"
    assert page.locator("#run dd").all_text_contents() == ["1 min 15 s", "$0.2500"]


def test_filters_live_in_the_url(report):
    page = report(SHOP_AFTER)
    page.get_by_label("Metric", exact=True).select_option("Mentions")
    page.get_by_label("Status").select_option("failed")
    assert titles(page) == ["test_faq[refund-ja]", "test_faq[shipping-en]"]
    page.get_by_label("Tag").select_option("ja")
    open_case(page, "refund-ja")
    page.reload()
    assert titles(page) == ["test_faq[refund-ja]"]
    expect(page.locator(".detail")).to_be_visible()
    page.go_back()
    expect(page.locator("#shown")).to_have_text("2 matching")
    page.get_by_text("Clear filters").click()
    expect(page.locator("#shown")).to_have_text("16")


def test_search_params_and_sorting(report):
    page = report(SHOP_AFTER)
    page.get_by_label("Search").fill("ﾎﾟｲﾝﾄ ＰＯＬＩＣＹ")
    assert titles(page) == ["test_faq[points-ja]"]
    page.get_by_label("Search").fill("")
    page.get_by_label("Param").fill("fact=30日")
    assert titles(page) == ["test_faq[refund-ja]"]
    page.get_by_label("Param").fill("30 DAYS")
    assert titles(page) == ["test_faq[refund-en]", "test_agent"]
    assert titles(report(SHOP_AFTER, state="metric=Brevity&sort=lowest"))[:2] == [
        "test_greeting[3-3]",
        "test_greeting[2-3]",
    ]


def test_a_case_opens_to_its_evidence_and_its_judge(report):
    detail = open_case(report(SHOP_AFTER), "refund-ja")
    faithfulness = detail.locator(".result", has_text="Faithfulness")
    assert [row[:2] for row in cells(faithfulness.locator("table"))] == [
        ["返金は14日以内に承ります。", "no"],
        ["送料は当店が負担します。", "yes"],
    ]
    faithfulness.get_by_text("Prompt and reply 3").click()
    expect(faithfulness.locator(".more[open] .box").last).to_contain_text('{"verdicts": [{"verdict": "no"')
    expect(detail.locator(".result", has_text="Brevity")).to_contain_text("characters26")


def test_verdicts_are_not_set_beside_statements_that_they_may_not_judge(report):
    def measured(name, **evidence):
        return result(1, name, extra={"evidence": evidence})

    results = [
        measured("Short", statements=["a", "b"], verdicts=[{"verdict": "no"}]),
        measured("Contextual Precision", verdicts=[{"verdict": "yes"}]),
        measured("Contextual Relevancy", verdicts_list=[{"verdicts": [{"statement": "own", "verdict": "no"}]}]),
    ]
    detail = open_case(report(save("run.json", [case("q", *results, retrievalContext=["node"])])), "q")
    assert [row[0] for row in cells(detail)] == ["#1", "node", "own"]
    expect(detail.locator(".result").first).to_contain_text("Statementsab")


def test_turns_steps_and_repeats(report):
    page = report(SHOP_AFTER)
    assert open_case(page, "test_order_number").locator(".turn h4").all_text_contents() == ["user", "assistant"] * 2
    steps = open_case(page, "test_agent").locator(".step .label")
    assert steps.all_text_contents() == ["agent agent ✓ Brevity 0.758", "retriever search ✓ Mentions 1"]
    assert cells(open_case(page, "test_greeting"))[0][:3] == ["Brevity", "2 of 3", "0.5 (0.358 to 0.642)"]


def test_a_baseline_marks_what_changed_and_diffs_the_outputs(report):
    page = report(SHOP_AFTER, "--baseline", SHOP_BEFORE)
    assert page.locator("#gate .tile").all_text_contents() == ["4Regressed", "1Fixed", "1New", "0Vanished"]
    detail = open_case(page, "refund-ja")
    assert [detail.locator(tag).all_text_contents() for tag in ("del", "ins")] == [["30"], ["14"]]
    expect(open_case(page, "test_greeting[3-3]")).to_contain_text("The output is the same.")
    page.get_by_role("button", name="1 Fixed").click()
    assert titles(page) == ["test_faq[shipping-ja]"]
    assert titles(report(SHOP_AFTER, "--baseline", SHOP_BEFORE, state="sort=moved&metric=Brevity"))[0] == "test_stock"


def test_vanished_cases_are_listed_but_not_counted(report):
    page = report(SHOP_BEFORE, "--baseline", SHOP_AFTER)
    expect(page.locator("#shown")).to_have_text("15")
    page.get_by_role("button", name="1 Vanished").click()
    assert titles(page) == ["test_faq[cancel-en]"]


def test_a_folder_gives_a_trend_in_the_order_of_time(report):
    for day, score in [(3, 0), (1, 1), (2, 0.5)]:
        save(f"runs/2024120{day}_000000", [case("q", result(score))])
    page = report("runs")
    assert [text.splitlines()[-1] for text in page.locator("#trend rect").all_text_contents()] == [
        "Mean score 1",
        "Mean score 0.5",
        "Mean score 0",
    ]
    expect(page.locator("#source")).to_have_text("20241203_000000")


def test_the_keyboard_is_enough(report):
    page = report(SHOP_AFTER)
    page.keyboard.type("/shipping\njk")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(".case[open] .title")).to_have_text("test_faq[shipping-ja]")
    page.keyboard.press("Escape")
    expect(page.locator(".case[open]")).to_have_count(0)


def test_a_large_run_is_paged_and_a_link_finds_its_case(report):
    page = report(
        save("run.json", [case(f"q{n}", result(1), actualOutput=AWKWARD) for n in range(1, 651)]), state="case=555"
    )
    expect(page.locator(".case[open] .title")).to_have_text("q555")
    expect(page.locator(".detail")).to_contain_text("<img src=x onerror=alert(1)> [/red]")
    page.get_by_role("button", name="Next").click()
    assert titles(page) == [f"q{n}" for n in range(601, 651)]


def test_dark_follows_the_system_and_the_button(report):
    page = report(SHOP_AFTER)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_text("Light / dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


@pytest.mark.parametrize("width", [360, 920])
def test_nothing_spills_off_a_narrow_screen(report, width):
    long = "返金" * 100 + "x" * 300
    wide = save(
        "run.json", [case(long, result(0, long, params={long: long}), tags=[long])], hyperparameters={"p": long}
    )
    for arguments in [(SHOP_AFTER.parent, "--baseline", SHOP_BEFORE), (wide, "--baseline", wide)]:
        page = report(*arguments)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(OPEN_EVERYTHING)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(
            "[...document.querySelectorAll('.detail')].every((it) => it.scrollWidth <= it.clientWidth)"
        )


def test_users_text_stays_text_everywhere(report):
    text = f"<!--<script>{AWKWARD}"
    evidence = {"claims": [text], "verdicts": [{"verdict": text, "reason": text}], text: text}
    extra = {"params": {text: text}, "evidence": evidence, "judge": {"calls": 1, "exchanges": [{"prompt": text}]}}
    span = {"name": text, "type": text, "input": text, "metricsData": [result(1)]}
    fields = {"name": text, "tags": [text], "turns": [{"role": text, "content": text}], "trace": {"llmSpans": [span]}}
    for score in (0, 1):
        made = case(text, result(score, text, reason=text, extra=extra), **fields, later=text)
        save(f"runs/{score}.json", [made], {"git": {"commit": text}}, hyperparameters={text: text})
    page = report("runs", "--baseline", "runs")
    page.evaluate(OPEN_EVERYTHING)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.querySelector('.columns .text').textContent.toWellFormed()") == text.replace(
        "\ud83d", "\ufffd"
    )


def test_a_metrics_own_extra_may_have_any_shape(report):
    shapes = ["mine", 0, None, [], [None], {"": None}, {"calls": 1, "exchanges": [1]}, {"verdicts": [{}], "claims": 1}]
    extras = [
        dict.fromkeys(["params", "evidence", "judge", "breakdown", "cached", "__proto__"], each) for each in shapes
    ]
    page = report(save("run.json", [case("q", *(result(1, "constructor", extra=extra) for extra in extras))]))
    page.evaluate(OPEN_EVERYTHING)
    assert page.locator(".result").count() == len(shapes)
    assert page.locator(".result").first.text_content().count("mine") == 6


def test_stock_files_of_every_age_and_an_empty_run_open(report):
    cli("merge", FIXTURES / "stock", "-o", "all.json")
    page = report("all.json")
    page.evaluate(OPEN_EVERYTHING)
    assert page.locator(".detail").count() == len(titles(page)) > 5
    expect(report(save("empty.json", [])).locator("#list")).to_have_text("The run has no cases.")
