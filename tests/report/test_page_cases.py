"""Finding a case in the report, and reading it, in real Chromium."""

import random
import re

import pytest
from pages import OPEN_EVERYTHING, cells, choose, open_case, titles
from playwright.sync_api import expect
from run_builders import AWKWARD, SHOP_AFTER, case, result, save

FOCUS_IS_CLEAR = """() => document.activeElement.getBoundingClientRect().top
  >= document.getElementById("filters").getBoundingClientRect().bottom - 1"""


def measured(name, score=1, **evidence):
    return result(score, name, extra={"evidence": evidence})


def verdicts(*words):
    return [{"verdict": word, "reason": f"because {n}"} for n, word in enumerate(words)]


@pytest.fixture
def only_case(report):
    return lambda *results, **fields: open_case(report(save("run.json", [case("q", *results, **fields)])), "")


def test_filters_live_in_the_url_and_back_undoes_them(report):
    page = report(SHOP_AFTER)
    page.locator("[name=q]").press_sequentially("faq")
    choose(page, metric="Mentions", status="failed")
    assert titles(page) == ["test_faq[refund-ja]", "test_faq[shipping-en]"]
    open_case(page, "refund-ja").get_by_role("button", name="ja", exact=True).click()
    page.reload()
    assert titles(page) == ["test_faq[refund-ja]"] and "metric=Mentions" in page.url
    for shown in ("2 matching", "10 matching", "10 matching", "16"):
        page.go_back()
        expect(page.locator("#shown")).to_have_text(shown)


def test_params_and_sorting(report):
    page = report(SHOP_AFTER)
    choose(page, param="fact=30日")
    assert titles(page) == ["test_faq[refund-ja]"]
    choose(page, param="30 DAYS")
    assert titles(page) == ["test_faq[refund-en]", "test_agent"]
    page.get_by_text("Clear filters").click()
    choose(page, metric="Brevity", sort="lowest")
    assert titles(page)[:2] == ["test_greeting[3-3]", "test_greeting[2-3]"]


def test_the_search_looks_wherever_a_user_or_a_judge_wrote(report):
    places = {
        "ﾎﾟｲﾝﾄ ＡＰＩ": {"actualOutput": "api のポイント"},
        "unsupported": {"metricsData": [measured("A", verdicts=[{"verdict": "no", "reason": "unsupported"}])]},
        "claimed": {"metricsData": [measured("A", claims=["claimed"])]},
        "ログ": {"metricsData": [result(1, verboseLogs=r"\u30ed\u30b0")]},
        "premium": {"metadata": {"plan": {"tier": "premium"}}},
        "1234567890123456789": {"toolsCalled": [{"name": "look", "inputParameters": {"id": 1234567890123456789}}]},
        "rerank": {"trace": {"toolSpans": [{"name": "rerank"}]}},
        "declined": {"trace": {"toolSpans": [{"error": "card declined"}]}},
        "stepcontext": {"trace": {"baseSpans": [{"retrievalContext": ["stepcontext"]}]}},
        "stepmeta": {"trace": {"baseSpans": [{"metadata": {"a": "stepmeta"}}]}},
        "stepwanted": {"trace": {"baseSpans": [{"expectedOutput": "stepwanted"}]}},
        "mechanic": {"chatbotRole": "mechanic"},
        "返品": {"test": r"test_faq[\u8fd4\u54c1]"},
    }
    page = report(
        save("run.json", [case("q", **fields) | {"name": f"n{n}"} for n, fields in enumerate(places.values())])
    )
    for n, words in enumerate(places):
        choose(page, q=words)
        assert titles(page) == [f"n{n}"], words


def test_a_count_of_results_that_leads_to_fewer_cases_says_why(report):
    page = report(save("run.json", [case("a", result(0), result(0)), case("b", result(0))]))
    page.locator("#metrics").get_by_role("button", name="3 failed").click()
    expect(page.get_by_role("status")).to_have_text(re.compile(r"2 matching \(3 such results"))


def test_chips_keep_what_tells_namesakes_apart_and_lead_with_what_is_sorted_by(report):
    facts = [f"The refund is paid within {days} days of the delivery of the order" for days in ("fourteen", "thirty")]
    namesakes = [result(0, "AVeryLongNameOfAMetric", params={"expected_content": fact}) for fact in facts]
    page = report(save("run.json", [case("q", *namesakes, result(0, "B"), result(0, "C"), result(0.9, "Last"))]))
    hints = page.locator(".case .hint")
    assert ["fourteen" in hints.first.text_content(), "thirty" in hints.last.text_content()] == [True, True]
    assert hints.evaluate_all("(all) => all.every((it) => it.scrollWidth <= it.clientWidth)")
    choose(page, sort="highest")
    expect(page.locator(".case .chips .pill").first).to_have_text("✓ Last 0.9")


def test_a_link_keeps_the_page_and_every_open_case_and_focuses_the_last(report):
    cases = [case(f"q{n}", result(1), actualOutput=AWKWARD) for n in range(1, 651)]
    page = report(save("run.json", cases), state="case=555")
    expect(page.locator(":focus .title")).to_have_text("q555")
    expect(page.locator(".detail")).to_contain_text("<img src=x onerror=alert(1)> [/red]")
    open_case(page, "q556").locator("summary").first.click()
    expect(page).to_have_url(re.compile("#page=12&case=555$"))
    page.locator(".case[open] > summary").click()
    expect(page).to_have_url(re.compile("#page=12$"))
    page.get_by_role("button", name="Next").click()
    assert titles(page) == [f"q{n}" for n in range(601, 651)]


def test_the_keyboard_is_enough_and_never_ends_up_under_the_filter_bar(report):
    page = report(SHOP_AFTER)
    page.keyboard.type("/shipping\njkj")
    page.keyboard.press("Enter")
    expect(page.locator(".case[open] .title")).to_have_text("test_faq[shipping-ja]")
    page.keyboard.press("Escape")
    expect(page.locator(".case[open]")).to_have_count(0)
    page = report(save("run.json", [case(f"q{n}", result(1)) for n in range(50)]), state="case=30")
    for _ in range(3):
        page.keyboard.press("Shift+Tab")
        page.wait_for_function(FOCUS_IS_CLEAR)


def test_a_case_opens_to_its_evidence_and_its_judge(report):
    detail = open_case(report(SHOP_AFTER), "refund-ja")
    faithfulness = detail.locator(".result", has_text="Faithfulness")
    assert [row[:2] for row in cells(faithfulness.locator("table"))] == [
        ["返金は14日以内に承ります。", "✕ failed"],
        ["送料は当店が負担します。", "✓ passed"],
    ]
    faithfulness.get_by_text("3. verdicts: no, The policy does not say").click()
    expect(faithfulness.locator(".more[open] .box").last).to_contain_text('{"verdicts": [{"verdict": "no"')
    expect(detail.locator(".result", has_text="Brevity")).to_contain_text("characters26")


def test_verdicts_are_not_set_beside_statements_that_they_may_not_judge(only_case):
    detail = only_case(
        measured("Short", statements=["a", "b"], verdicts=[{"verdict": "no"}]),
        measured("Contextual Precision", verdicts=[{"verdict": "yes"}]),
        measured("Contextual Relevancy", verdicts_list=[{"verdicts": [{"statement": "own", "verdict": "no"}]}]),
        retrievalContext=["node"],
    )
    assert [row[0] for row in cells(detail)] == ["no", "node", "own"]
    expect(detail.locator(".result").first).to_contain_text("Statementsab")


def test_a_verdict_is_coloured_by_whether_it_passes(only_case):
    names = ["Faithfulness", "Toxicity", "Mine"]
    detail = only_case(*(measured(name, verdicts=verdicts("yes", "no", "idk")) for name in names))
    tones = detail.locator(".verdicts .pill").evaluate_all("(pills) => pills.map((it) => it.classList[1])")
    assert tones == ["passed", "failed", "skipped", "failed", "passed", "skipped", "skipped", "skipped", "skipped"]


def test_a_borderline_claim_is_marked_where_it_fails(only_case):
    strict = result(0, "Faithfulness", params={"penalize_ambiguous_claims": True})
    strict["extra"]["evidence"] = {"verdicts": verdicts("borderline")}
    others = (measured(name, alignment_verdicts=verdicts("idk")) for name in ("Summarization", "Faithfulness"))
    assert [row[0] for row in cells(only_case(strict, *others))] == ["✕ borderline", "✕ borderline", "borderline"]


def test_a_call_with_no_reply_is_not_named_after_the_example_in_its_prompt(only_case):
    judge = {"calls": 1, "exchanges": [{"prompt": 'Reply as in {"score": 0}', "problem": "timed out"}]}
    expect(only_case(result(0, extra={"judge": judge})).locator(".exchange")).to_have_text("1. no replyProblem")


def test_the_order_by_name_is_the_same_in_every_language(report):
    run = save("run.json", [case(name, result(1)) for name in ("返品", "送料", "営業", "b10", "B9")])
    english, japanese = (titles(report(run, state="sort=name", locale=locale)) for locale in ("en-US", "ja-JP"))
    assert english == japanese == ["B9", "b10", "営業", "送料", "返品"]


def test_on_a_phone_a_long_name_keeps_its_parameters(report):
    page = report(save("run.json", [case("q", result(1), test=f"test_{'very_long_' * 9}name[refund-ja]")]))
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.get_by_text("[refund-ja]").evaluate("(it) => it.scrollWidth <= it.clientWidth")


def test_three_metrics_that_count_turns_differently_point_at_one_turn(only_case):
    roles = ["assistant", "user", "assistant", "user", "assistant", "assistant", "user", "assistant", "user"]
    knowledges = [None, {"data": {}}, None, {"data": {"order": "A"}}, None, None, None, None, None]
    detail = only_case(
        measured("Turn Relevancy", 0, verdicts=verdicts("yes", "no", "yes")),
        measured("Knowledge Retention", 0, knowledges=knowledges, verdicts=verdicts("no", "yes", "no")),
        measured("Role Adherence", 0, out_of_character_verdicts={"verdicts": [{"index": 5, "reason": "rude"}]}),
        turns=[{"role": role, "content": f"said {n}"} for n, role in enumerate(roles, 1)],
    )
    expect(detail.locator(".turn.failed .said")).to_have_text("✕Turn 6 · assistantsaid 6")
    assert detail.locator(".turn.failed .beside li").all_text_contents() == [
        "✕ failed Turn Relevancy because 1",
        "✕ failed Knowledge Retention because 1",
        "✕ out of character Role Adherence rude",
    ]
    assert [row[0] for row in cells(detail) if "✕" in row[1]] == ["Turn 6said 6"] * 3


def test_a_verdict_whose_turn_is_not_known_gets_no_number(only_case):
    at_the_user = {"index": 0, "reason": "rude", "ai_message": "hello (turn #1)"}
    detail = only_case(
        measured("Turn Relevancy", 0, verdicts=verdicts("no", "no")),
        measured("Role Adherence", 0, out_of_character_verdicts={"verdicts": [at_the_user]}),
        result(0, "Turn Faithfulness", verboseLogs="Window 1 \n \nScore: 0"),
        turns=[{"role": "user", "content": "hello"}, {"role": "assistant", "content": "hi"}],
    )
    detail.page.evaluate(OPEN_EVERYTHING)
    expect(detail.locator(".beside")).to_have_count(0)
    assert not re.search(r"(Turn |Window |#)\d", "".join(detail.locator(".result").all_text_contents()))


def test_steps_and_repeats(report):
    page = report(SHOP_AFTER)
    steps = open_case(page, "test_agent").locator(".step .label")
    assert steps.all_text_contents() == ["agent agent ✓ Brevity 0.758", "retriever search ✓ Mentions 1"]
    assert cells(open_case(page, "test_greeting"))[0][:3] == ["Brevity", "2/3 passed", "0.5 (0.358 to 0.642)"]


def test_steps_that_start_in_one_millisecond_are_in_order_and_show_what_was_judged(only_case):
    def step(name, end, parent="agent", **fields):
        times = {"startTime": "2027-01-01T00:00:00.000Z", "endTime": f"2027-01-01T00:00:00.00{end}Z"}
        return {"name": name, "uuid": name, "parentUuid": parent, **times, **fields}

    trace = {
        "toolSpans": [step("second", 5)],
        "retrieverSpans": [step("first", 0)],
        "baseSpans": [step("agent", 9, None, output="発送済み", retrievalContext=["注文A-1"])],
    }
    output = "{'messages': [HumanMessage(content='q'), AIMessage(content='発送済みです', id='1')]}"
    detail = only_case(result(1), trace=trace, actualOutput=output)
    assert [text.split()[1] for text in detail.locator(".step .label").all_text_contents()] == [
        "agent",
        "first",
        "second",
    ]
    detail.locator(".step > summary").first.click()
    expect(detail.locator(".box")).to_have_text(["q", output, "発送済み", "注文A-1"])


def test_figures_are_not_rounded_into_other_figures_and_a_classifier_shows_its_label(only_case):
    label = {"name": "Intent", "label": "refund", "expectedLabel": "cancel", "success": False}
    detail = only_case(result(0.6996, threshold=0.7), metadata={"id": [-1234567890123456789]}, classifications=[label])
    assert detail.locator(".score").all_text_contents() == ["0.6996threshold 0.7", "refundexpected cancel"]
    expect(detail).to_contain_text("-1234567890123456789")


def test_code_tables_long_and_right_to_left_text_are_readable(only_case):
    pieces = ["Try this:\n", "```py\nx = 1\n```\n", "or\n", "| a | b |\n|---|---|\n", "長い行です。\n" * 60]
    detail = only_case(
        result(1), actualOutput="".join(pieces), expectedOutput="مرحبا", context=["Do this:\n    1. a\n    **b**"]
    )
    assert detail.locator(".code").all_text_contents() == [pieces[1], pieces[3]]
    expect(detail.locator(".code").first).to_have_css("font-family", re.compile("monospace"))
    expect(detail.get_by_text("مرحبا")).to_have_css("direction", "rtl")
    output = detail.locator(".box", has_text="Try this")
    assert output.text_content() == "".join(pieces)
    detail.get_by_role("button", name="Show all").click()
    assert output.evaluate("(it) => it.scrollHeight === it.clientHeight && it.clientHeight > 1000")


def test_a_diff_shows_line_breaks_and_only_the_edits_of_a_long_answer(report):
    dice = random.Random(0)
    long = "".join(f"第{n}条では返品と送料について定めています。" for n in range(600))
    drawn = [tuple(" ".join(dice.choices("abc", k=dice.randint(0, 9))) for _ in "ab") for _ in range(12)]
    edits = [("one two", "one\ntwo"), (f"東京。{long}朝。", f"大阪。{long}夜。"), *drawn]
    before, after = (
        save(f"{side}.json", [case(f"q{n}", result(1), actualOutput=edit[side]) for n, edit in enumerate(edits)])
        for side in (0, 1)
    )
    page = report(after, "--baseline", before)
    page.evaluate(OPEN_EVERYTHING)
    breaks, japanese, *others = page.locator(".case").all()
    assert breaks.locator("ins .sign").bounding_box()["width"] > 3
    assert japanese.locator("del, ins").all_text_contents() == ["東京", "朝", "大阪", "夜"]
    unmarked = "(all) => all.map((it) => [...it.childNodes].map((node) => node.data ?? '').join(''))"
    for line in others:  # what is left unmarked must be the same on both sides
        assert len(set(line.locator(".block .columns .text > span").evaluate_all(unmarked))) == 1


def test_a_metrics_own_extra_may_have_any_shape(report):
    shapes = ["mine", 0, None, [], [None], {"": None}, {"calls": 1, "exchanges": [1]}, {"verdicts": [{}], "claims": 1}]
    keys = ["params", "evidence", "judge", "breakdown", "cached", "nothingJudged", "__proto__"]
    names = ["constructor", "Knowledge Retention", "Role Adherence"]
    results = [result(1, name, extra=dict.fromkeys(keys, each)) for name in names for each in shapes]
    page = report(save("run.json", [case("q", *results, turns=[{"role": "constructor"}])]))
    page.evaluate(OPEN_EVERYTHING)
    assert page.locator(".result").count() == len(results)
    assert page.locator(".result").first.text_content().count("mine") == len(keys)
