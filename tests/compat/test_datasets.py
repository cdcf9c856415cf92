"""What a dataset loads and saves comes back as it was written."""

import gzip
import io
import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from deepeval.dataset import EvaluationDataset, Golden
from harness import RELEASE
from switches import observed_without, outcome

needs_pandas = pytest.mark.skipif(not find_spec("pandas"), reason="DeepEval's CSV loaders need pandas")
since_4 = pytest.mark.skipif(RELEASE < (4,), reason="save_as joins the contexts by itself")
TABLE = ["| fare | 2 |", "second"]


def goldens_in(source, kind="csv"):
    dataset = EvaluationDataset(goldens=[])
    getattr(dataset, f"add_goldens_from_{kind}_file")(source, "input", "actual_output")
    return dataset.goldens


def file_with(text, encoding="utf-8"):
    Path("goldens").write_bytes(text.encode(encoding))
    return "goldens"


def rows(text, encoding="utf-8", kind="csv"):
    return [(golden.input, golden.actual_output) for golden in goldens_in(file_with(text, encoding), kind)]


def saved_and_loaded(golden, kind):
    [loaded] = goldens_in(EvaluationDataset(goldens=[golden]).save_as(kind, "saved"), kind)
    return loaded


def retrieved():
    from deepeval.test_case import RetrievedContextData

    return [RetrievedContextData(source="fares.md", context="two\nlines")]


def case_from_csv(names="", cells=""):
    dataset = EvaluationDataset(goldens=[])
    path = file_with(f'{names}input,actual_output,meta\n{cells}q,a,"{{""paid"": true}}"\n')
    dataset.add_test_cases_from_csv_file(path, "input", "actual_output", additional_metadata_col_name="meta")
    case = dataset.test_cases[0]
    return case.metadata if hasattr(case, "metadata") else case.additional_metadata


# Each has a probe, stock's outcome and ours.
CSV = {
    "words for nothing": (
        lambda: rows("input,actual_output\nq,None\nr,N/A\ns,\n"),
        [("q", None), ("r", None), ("s", None)],
        [("q", "None"), ("r", "N/A"), ("s", None)],
    ),
    "digits": (lambda: rows("input,actual_output\nq,0150\n"), "ValidationError", [("q", "0150")]),
    "an unquoted comma": (lambda: rows("input,actual_output\nq,Yes, please\n"), [("Yes", " please")], "ValueError"),
    "a space in the header": (lambda: rows("input, actual_output\nq,a\n"), [("q", None)], [("q", "a")]),
    "Excel in Japan": (
        lambda: rows("input,actual_output\r\n返品は？,はい、できます。\r\n", "cp932"),
        "UnicodeDecodeError",
        [("返品は？", "はい、できます。")],
    ),
    "Excel in Europe": (lambda: rows("input;actual_output\r\nq;2,5\r\n"), "ValidationError", [("q", "2,5")]),
    "another spelling": (lambda: rows("input,Actual Output\nq,a\n"), [("q", None)], [("q", "a")]),
    "a title": (lambda: rows("12月のFAQ,\nINPUT,actual_output\nq,a\n"), "ValidationError", [("q", "a")]),
    "other columns": (
        lambda: [each.additional_metadata for each in goldens_in(file_with("id,input,分類\n01,q,it's 返品\n,r,\n"))],
        [None, None],
        [{"id": "01", "分類": "it's 返品"}, None],
    ),
    "JSON as metadata": (case_from_csv, "ValueError", {"paid": True}),
}
FAULTS = {
    "a byte-order mark": (
        lambda: rows(json.dumps([{"input": "q", "actual_output": "a"}]), "utf-8-sig", "json"),
        "ValueError",
        [("q", "a")],
    ),
    **(CSV if find_spec("pandas") else {}),
}
if RELEASE >= (4,):
    for kind in ["jsonl", "csv"] if find_spec("pandas") else ["jsonl"]:
        FAULTS[f"a bar in {kind}"] = (
            lambda kind=kind: [
                getattr(saved_and_loaded(Golden(input="q", **{field: TABLE}), kind), field)
                for field in ("context", "retrieval_context")
            ],
            [["", " fare ", " 2 ", "", "second"]] * 2,
            [TABLE] * 2,
        )
    FAULTS["a source's lines"] = (
        lambda: saved_and_loaded(Golden(input="q", retrieval_context=retrieved()), "json").retrieval_context,
        ["deepeval_source=fares.md,deepeval_context=two\nlines"],
        retrieved(),
    )


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        probes = {name: row[0] for name, row in FAULTS.items()}
        return observed_without(["csv_loading", "json_loading", "saved_goldens"], probes)


@pytest.mark.parametrize("name", FAULTS)
def test_fault_and_its_cure(name, on_stock):
    probe, stock, ours = FAULTS[name]
    assert (on_stock[name], outcome(probe)) == (stock, ours)


@needs_pandas
def test_file_with_no_input_column_names_the_columns_that_it_has():
    with pytest.raises(ValueError, match=r"no column 'input': its first row is \['質問', '回答'\]"):
        rows("質問,回答\nq,a\n")


@needs_pandas
def test_row_with_no_input_is_named():
    with pytest.raises(ValueError, match="row 4: it has no input"):
        rows("Title\ninput,actual_output\nq,a\n,b\n")


@needs_pandas
def test_first_of_two_namesake_columns_is_used_with_a_warning():
    with pytest.warns(UserWarning, match="two columns 'actual_output'"):
        assert rows("input,actual_output,actual_output\nq,a,b\n") == [("q", "a")]


@needs_pandas
def test_a_column_that_was_asked_for_by_its_name_is_not_taken_for_another():
    (dataset := EvaluationDataset(goldens=[])).add_goldens_from_csv_file(
        file_with("input,Actual Output,Scenario\nq,a,refund\n"), "input", "actual_output", "Actual Output"
    )
    [golden] = dataset.goldens
    assert (golden.actual_output, golden.expected_output) == (None, "a")
    assert golden.additional_metadata == {"Scenario": "refund"}


@needs_pandas
def test_other_columns_join_a_test_cases_own_metadata():
    assert case_from_csv("id,paid,", "007,no,") == {"id": "007", "paid": True}


@needs_pandas
def test_archive_and_open_file_are_still_read_and_pandas_is_left_as_it_was():
    import pandas

    read_csv, text = pandas.read_csv, "input,actual_output\nq,0150\n"
    Path("goldens.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert [goldens_in(source)[0].actual_output for source in ("goldens.csv.gz", io.StringIO(text))] == ["0150"] * 2
    assert pandas.read_csv is read_csv


@needs_pandas
@since_4
def test_words_for_nothing_still_mean_nothing_where_no_text_belongs():
    [golden] = goldens_in(file_with("input,scenario,tools_called,token_cost,input_token_count\nq,N/A,None,NaN,12.0\n"))
    assert (golden.input, golden.tools_called, golden.token_cost, golden.input_token_count) == ("q", [], None, 12)


@needs_pandas
@since_4
@pytest.mark.parametrize("kind", ["csv", "json", "jsonl"])
def test_every_saved_field_comes_back(kind):
    from deepeval.test_case import ToolCall

    tools = [ToolCall(name="fare", input_parameters={"駅": "札幌"}, output="None")]
    golden = Golden(
        input="0150",
        actual_output="NULL",
        expected_output=' "a",\r\nb; ',
        name="1e3",
        comments="NA",
        context=["a", '["b"]'],
        retrieval_context=[*retrieved(), "a|b"],
        source_file="true",
        tools_called=tools,
        expected_tools=tools,
        additional_metadata={"paid": True, "by": None},
        custom_column_key_values={"zip": "0150"},
    )
    assert vars(saved_and_loaded(golden, kind)) == vars(golden)


@since_4
@pytest.mark.parametrize(
    "field", [{"expected_labels": {"tone": "kind"}}, {"token_cost": 0.1}, {"input_token_count": 1}]
)
def test_field_that_will_not_come_back_is_named(field):
    [name] = field
    with pytest.warns(UserWarning, match=f"will not come back from the dataset's json file: {name}"):
        assert getattr(saved_and_loaded(Golden(input="q", **field), "json"), name) is None


@pytest.mark.skipif(RELEASE >= (4,), reason="such a context comes back")
def test_context_that_will_not_come_back_is_named():
    with pytest.warns(UserWarning, match="will not come back from the dataset's csv file: a context"):
        EvaluationDataset(goldens=[Golden(input="q", context=TABLE)]).save_as("csv", "saved")
