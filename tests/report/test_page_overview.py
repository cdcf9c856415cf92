"""The report above its cases, and the page as a whole, opened from a file in real Chromium."""

import json
import random
from pathlib import Path

import pytest
from pages import OPEN_EVERYTHING, cells, choose, open_case, titles
from playwright.sync_api import expect
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, SHOP_BEFORE, case, cli, crashed, judged, pipeline, result, save

from deepeval_ext.report import figures
from deepeval_ext.report.words import catalogue

CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) => (it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : []);
  return [...document.querySelectorAll(".pill, .muted, .link, h4")].map((it) => {
    const [ink, ground] = [luminance([getComputedStyle(it).color]), luminance(behind(it))];
    return [Math.max(ink, ground) / Math.min(ink, ground), it.className];
  });
}"""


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


def test_an_interrupted_run_is_not_called_passed_and_its_cost_counts_the_spans(report):
    traced = case("q", trace={"toolSpans": [{"metricsData": [result(1, evaluationCost=0.25)]}]})
    page = report(save("run.json", [traced], {"status": "interrupted"}, evaluationCost=0.01, runDuration=75))
    assert page.locator("#run .verdict strong").text_content() == "Interrupted"
    assert page.locator("#run dd").all_text_contents() == ["1 min 15 s", "$0.2500"]


def test_a_run_with_a_failed_test_is_not_called_passed(report):
    failed = [
        crashed(r"test_faq[\u8fd4\u54c1]") | {"location": "app.py:12"},
        crashed("test_card", "AssertionError: a card number"),
    ]
    page = report(save("run.json", [case("q", result(1), test="test_card")], {}, failedTests=failed))
    assert (page.title(), page.locator("#run .verdict strong").text_content()) == ("Failed · run.json", "Failed")
    assert page.locator(".case > summary > .mark").all_text_contents() == ["✕", "✕"]
    choose(page, status="failed")
    assert titles(page) == ["test_card", "test_app.py::test_faq[返品]"]
    expect(page.locator("#why")).to_contain_text("2 are here for tests that failed")
    choose(page, q="app is down")
    expect(open_case(page, "返品").locator(".detail")).to_contain_text("File and lineapp.py:12")


def test_skipped_tests_are_counted_and_xfailed_and_flaky_cases_marked(report):
    known = case("a", result(0), pytest={"nodeId": "test_a", "outcome": "xfailed"})
    page = report(save("run.json", [known, case("b", result(0), flaky=True)], {}, skippedTests=["test_b", "test_c"]))
    expect(page.locator("#run")).to_contain_text("2 tests were skipped")
    assert page.locator(".title > .pill").all_text_contents() == ["xfailed", "flaky"]


def test_the_table_follows_the_filters_and_counts_as_python_does(report):
    dice = random.Random(0)

    def results(n):
        drawn = [judged(round(dice.random(), 2), evaluationCost=0.001) for _ in range(1 + n % 2)]
        return drawn if n % 7 else [judged(None, error="429")]

    cases = [
        case(f"q{n}", *results(n), test=f"test_a[{n}-{r}-2]", repeat=r, tags=["abc"[n % 3]])
        for n in range(30)
        for r in (1, 2)
    ]
    cli("summary", save("run.json", cases, {}), "--by", "tag", "-o", "summary.json")
    page = report("run.json")
    for group in json.loads(Path("summary.json").read_bytes())["groups"]:
        choose(page, tag=group["name"])
        [metric], [[_, rate, _, mean, cost, _]] = group["metrics"], cells(page.locator("#figures"))
        assert rate == "{}{} to {}".format(*(figures.percent(metric[key]) for key in ("pass_rate", "low", "high")))
        assert (mean, cost) == (figures.number(metric["mean_score"]), figures.money(metric["cost"]))
    expect(page.locator("#scope")).to_have_text("for the 20 matching cases")


def test_a_case_that_failed_and_errored_is_counted_as_both_and_a_flaky_one_in_no_rate(report):
    both = [case(f"q{n}", result(0, "Polite"), result(None, error="503")) for n in range(4)]
    cases = [each | {"tags": ["a"]} for each in [*both, case("fine", result(1)), case("odd", result(0), flaky=True)]]
    page = report(save("run.json", cases), "--by", "tag")
    assert page.locator("#run .tile").all_text_contents() == ["1Passed", "5Failed", "4Errored"]
    expect(page.locator("#run")).to_contain_text("1 of 6 cases passed")
    expect(page.locator("#figures .rate strong").first).to_have_text("20%")
    page.get_by_role("button", name="4 Errored", exact=True).click()
    assert titles(page) == ["q0", "q1", "q2", "q3"]


def test_a_metric_on_two_steps_is_two_rows_that_each_lead_to_their_cases(report):
    page = report(save("run.json", [pipeline("a", extract=1, summarise=0), pipeline("b", extract=0, summarise=0)]))
    rows = [(row[0].partition("threshold")[0], row[1].partition("%")[0]) for row in cells(page.locator("#figures"))]
    assert rows == [("Tone @ extract", "50"), ("Tone @ summarise", "0")]
    choose(page, metric="Tone @ extract", status="failed")
    assert titles(page) == ["b"]


def test_each_variant_shows_what_its_app_cost_and_how_long_it_took(report):
    def model(name, cost, seconds):
        cases = [case(f"q{n}", judged(1, evaluationCost=0.5), tokenCost=cost, completionTime=seconds) for n in range(2)]
        return save(f"{name}.json", cases)

    [[_, small, big], _] = cells(report(model("small", 0.01, 0.2), model("big", 2, 3)).locator("#figures"))
    assert small.endswith("Judge cost $1.00 · App cost $0.0200 · Mean app time 200 ms")
    assert big.endswith("Judge cost $1.00 · App cost $4.00 · Mean app time 3.0 s")


def test_a_score_on_its_threshold_is_drawn_on_the_passing_side(report):
    page = report(save("run.json", [case(f"q{score}", result(score, threshold=0.35)) for score in (0.34, 0.35)]))
    bins = page.locator(".bin").evaluate_all("(bins) => bins.map((bin) => bin.firstChild?.className)")
    assert {n: status for n, status in enumerate(bins) if status} == {6: "failed", 7: "passed"}


def test_results_in_which_nothing_was_judged_are_counted_and_marked(report):
    page = report(save("run.json", [case("refusal", result(1, extra={"nothingJudged": True})), case("q", result(1))]))
    page.get_by_role("button", name="1 with nothing judged").click()
    assert titles(page) == ["refusal"]
    expect(open_case(page, "refusal").locator(".result header")).to_contain_text("nothing judged")


def test_group_by_shows_the_weak_slice_and_leads_to_its_cases(report):
    cases = [case(f"q{n}", result(n != 1), tags=["配送", "支払い"][n % 2 :][:1], metadata={"id": n}) for n in range(60)]
    page = report(save("run.json", cases))
    assert page.locator("#by option").all_text_contents() == ["Nothing", "Tag"]
    page.get_by_label("Group by").select_option("tag")
    assert [(row[0], row[2].partition("%")[0]) for row in cells(page.locator("#figures"))] == [
        ("配送", "100"),
        ("支払い", "96.7"),
    ]
    page.select_option("#weakest", label="Lowest pass rate: Tone")
    assert [row[0] for row in cells(page.locator("#figures"))] == ["支払い", "配送"]
    page.get_by_role("button", name="1 failed").last.click()
    page.reload()
    assert titles(page) == ["q1"]


def test_two_models_in_one_run_are_variants_and_never_pooled(report):
    cases = [
        case(f"q{n}", judged(n >= failures), actualOutput=f"{model} says {n}", hyperparameters={"model": model})
        for model, failures in [("small", 10), ("big", 1)]
        for n in range(20)
    ]
    page = report(save("run.json", cases, {}, hyperparameters={"model": "big"}))
    expect(page.locator("#run .facts")).to_contain_text("model small / big")
    assert page.locator("#figures th").all_text_contents() == ["Metric", "model=small", "model=big"]
    assert page.locator("#figures tr", has_text="Tone").locator(".rate strong").all_text_contents() == ["50%", "95%"]
    expect(page.locator(".shift")).to_have_text("better+45.0 [+21.1, +68.9] points")
    page.get_by_label("Variants disagree").check()
    assert titles(page) == [f"q{n}" for n in range(1, 10)]
    expect(page.locator(".shift")).to_have_count(0)
    assert open_case(page, "q3").locator(".outputs .box").all_text_contents() == ["small says 3", "big says 3"]


def test_a_baseline_marks_what_changed_and_diffs_the_outputs(report):
    page = report(SHOP_AFTER, "--baseline", SHOP_BEFORE)
    tiles = ["2Regressed", "1Fixed", "1Changed", "1New", "1Not compared"]
    assert page.locator("#gate .tile").all_text_contents() == tiles
    detail = open_case(page, "refund-ja")
    assert [detail.locator(tag).all_text_contents() for tag in ("del", "ins")] == [["30"], ["14"]]
    expect(open_case(page, "test_greeting[3-3]")).to_contain_text("The output is the same.")
    page.get_by_role("button", name="1 Fixed").click()
    assert titles(page) == ["test_faq[shipping-ja]"]
    choose(page, change="regressed", metric="Mentions")
    assert titles(page) == ["test_faq[refund-ja]", "test_faq[shipping-en]"]  # in points-ja only Faithfulness did
    choose(page, change="", metric="Brevity", sort="moved")
    assert titles(page)[0] == "test_faq[shipping-ja]"


def test_vanished_cases_are_listed_but_not_counted(report):
    page = report(SHOP_BEFORE, "--baseline", SHOP_AFTER)
    expect(page.locator("#shown")).to_have_text("15")
    choose(page, q="cancel")
    assert titles(page) == ["test_faq[cancel-en]"]
    page.get_by_role("button", name="1 Vanished").click()
    assert titles(page) == ["test_faq[cancel-en]"]


def test_the_gates_verdict_leads_and_a_flip_within_the_noise_has_only_changed(report):
    before, after = (save(f"{n}.json", [case(f"q{q}", judged(q != n)) for q in range(20)]) for n in (0, 1))
    page = report(after, "--baseline", before)
    assert page.locator(".verdict strong").all_text_contents() == ["No regression", "19 of 20 cases passed"]
    assert page.locator("#gate .tile").all_text_contents() == ["0Regressed", "0Fixed", "2Changed"]
    assert page.title().startswith("No regression")
    choose(page, change="changed", metric="Tone")
    assert titles(page) == ["q1", "q0"]


def test_a_line_of_variants_says_which_of_them_regressed(report):
    def models(name, **scores):
        return save(name, [case("q", result(score), hyperparameters={"model": m}) for m, score in scores.items()], {})

    page = report(models("b.json", big=1, small=0), "--baseline", models("a.json", big=1, small=1))
    assert page.locator(".case .pill.solid").all_text_contents() == ["Regressed · model=small"]


def test_variants_disagree_wherever_any_two_do(report):
    scores = {
        "errored": (None, 1, 0),
        "absent": ("-", 1, 0),
        "same": (None, 1, 1),
        "first": (0, 1, 1),
        "all": (1, 1, 1),
    }

    def variant(n):
        found = {name: each[n] for name, each in scores.items() if each[n] != "-"}
        return save(f"{n}.json", [case(q, judged(s, error="429" if s is None else None)) for q, s in found.items()])

    page = report(*map(variant, range(3)), state="disagree=1&sort=name")
    assert titles(page) == ["absent", "errored", "first"]


def test_a_trend_says_what_changed_and_draws_no_partial_run_as_a_drop(report):
    history = [
        (1, 9, "big", "complete"),
        (0, 2, "big", "complete"),
        (0, 9, "big", "interrupted"),
        (0.5, 9, "small", None),
    ]
    for hour, (score, size, model, status) in enumerate(history):
        info = {"status": status or "complete", "finishedAt": f"2026-12-01T0{hour}:00:00Z"}
        info["selection"] = {"options": ["-k refund"] if size == 2 else []}
        cases = [case(f"q{n}", result(score)) for n in range(size)]
        save(f"runs/{9 - hour}.json", cases, info | {"git": {"commit": model * 3}}, hyperparameters={"model": model})
    page = report("runs")
    latest, interrupted, subset, first = cells(page.locator("#trend"))
    assert latest[-1] == "model: big → smallcommit: bigbigb → smallsm"
    assert (interrupted[1], subset[1]) == ("Interrupted", "FailedSubset: -k refund")
    assert first[0].partition("9.json")[0][3:] != subset[0].partition("8.json")[0][3:]
    expect(page.locator("#trend g.rate circle")).to_have_count(2)
    expect(page.locator("#trend circle.subset")).to_have_count(1)
    page.locator("#trend rect[tabindex='0']").focus()
    expect(page.locator(".readout")).to_contain_text("Mean score 0.5 · model: big → small")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("Interrupted")


def test_the_language_is_the_browsers_unless_it_was_set_or_switched(report):
    page = report(SHOP_AFTER, "--title", "夜間の評価", locale="ja-JP")
    assert (page.title(), page.locator("h1").text_content()) == ("不合格 · 夜間の評価", "夜間の評価")
    page.get_by_role("button", name="English").click()
    page.reload()
    expect(page.locator("#run .verdict strong")).to_have_text("Failed")
    expect(report(SHOP_AFTER, "--lang", "ja", locale="ja-JP").locator("html")).to_have_attribute("lang", "ja")
    expect(report(SHOP_AFTER, "--lang", "ja").locator("#run .verdict strong")).to_have_text("不合格")


def test_no_english_is_left_on_a_japanese_page(report):
    page = report(SHOP_AFTER.parent, "--baseline", SHOP_BEFORE, "--lang", "ja")
    page.evaluate(OPEN_EVERYTHING)
    shown = page.evaluate("""() => [...document.querySelectorAll("body :not(script)")].flatMap((it) => [
      ...[...it.childNodes].map((node) => node.data),
      ...["title", "aria-label", "placeholder"].map((name) => it.getAttribute(name)),
    ])""")
    english = {text for key, text in catalogue("en").items() if isinstance(text, str) and text[0].isupper()}
    english |= {"yes", "no", "failed", "passed", "tag", "retriever", "flaky"}
    assert english & {text.strip(" ✓✕") for text in shown if text} == {"English"}


def test_the_theme_follows_the_system_until_it_is_chosen(report):
    page = report(SHOP_AFTER)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_text("Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_small_text_has_a_contrast_of_four_and_a_half(report):
    results = [result(1), result(0), result(None, error="429"), result(1, threshold=None), result(1, "More")]
    page = report(save("run.json", [case("q", *results)]), "--baseline", save("old.json", [case("old", result(1))]))
    open_case(page, "q")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ratios = page.evaluate(CONTRAST)
        assert len({kind for _, kind in ratios if "pill" in kind}) >= 6 and min(ratios)[0] >= 4.5, min(ratios)


@pytest.mark.ci_only
@pytest.mark.parametrize("width", [360, 920])
def test_nothing_spills_off_a_narrow_screen(report, width):
    long = "返金" * 100 + "x" * 300
    cases = [case(long, result(0, long, params={long: long}), result(1, long), tags=[long])]
    wide, other = (
        save(f"{n}.json", cases, hyperparameters={"p": f"{long}{n}"}, failedTests=[crashed(long)]) for n in "ab"
    )
    for arguments in [
        (SHOP_AFTER.parent, "--baseline", SHOP_BEFORE, "--by", "tag", "--lang", "ja"),
        (wide, "--baseline", other, "--title", long),
        (wide, other, "--by", "hyperparameters.p"),
    ]:
        page = report(*arguments)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate(OPEN_EVERYTHING)
        assert page.evaluate("document.documentElement.scrollWidth") == width, arguments
        assert page.evaluate(
            "[...document.querySelectorAll('.detail')].every((it) => it.scrollWidth <= it.clientWidth)"
        )


def test_users_text_stays_text_everywhere(report):
    text = f"<!--<script></title>{AWKWARD} $& {{n}}"
    evidence = {"claims": [text], "verdicts": [{"verdict": text, "reason": text}], text: text}
    extra = {"params": {text: text}, "evidence": evidence, "judge": {"calls": 1, "exchanges": [{"prompt": text}]}}
    span = {"name": text, "type": text, "input": text, "metricsData": [result(1)]}
    fields = {"name": text, "tags": [text], "turns": [{"role": text, "content": text}], "trace": {"llmSpans": [span]}}
    for score in (0, 1):
        made = case(text, result(score, text, reason=text, extra=extra), **fields, later=text, metadata={text: text})
        about = {"hyperparameters": {text: f"{text}{score}"}, "failedTests": [crashed(text, text)], "identifier": text}
        save(f"runs/{score}.json", [made], {"git": {"commit": text}}, **about)
    for arguments in [("runs", "--baseline", "runs", "--title", text), ("runs/0.json", "runs/1.json", "--by", "tag")]:
        page = report(*arguments)
        page.evaluate(OPEN_EVERYTHING)
        assert page.locator("img").count() == 0
        shown = page.evaluate("document.querySelector('.columns:not(.outputs) .text').textContent.toWellFormed()")
        assert shown == text.replace("\ud83d", "\ufffd")


def test_stock_files_of_every_age_and_an_empty_run_open(report):
    cli("merge", FIXTURES / "stock", "-o", "all.json")
    page = report("all.json")
    page.evaluate(OPEN_EVERYTHING)
    assert page.locator(".detail").count() == len(titles(page)) > 5
    page = report(save("empty.json", []))
    expect(page.locator("#list")).to_have_text("The run has no cases.")
    expect(page.locator("#run")).not_to_contain_text("Finished")


def test_a_classifier_that_regressed_is_found_among_the_regressions(report):
    def classified(name, label):
        found = {"name": "Intent", "label": label, "expectedLabel": "refund", "success": label == "refund"}
        return save(name, [case("q", result(1), classifications=[found]), case("other", result(1))])

    before, after = classified("before.json", "refund"), classified("after.json", "cancel")
    assert titles(report(after, "--baseline", before, state="change=regressed&metric=Intent")) == ["q"]
