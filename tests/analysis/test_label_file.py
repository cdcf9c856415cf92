import re
from pathlib import Path

import pytest
from run_builders import case, cli, result, save

from deepeval_ext.analysis.labels.label_file import one_for_each_result, read_labels


def labels(text, encoding="utf-8"):
    Path("labels.csv").write_bytes(text.encode(encoding))
    return one_for_each_result(read_labels(Path("labels.csv")))


def read(text, encoding="utf-8"):
    return {result_id: label.passed for result_id, label in labels(text, encoding).items()}


@pytest.mark.parametrize(
    "words",
    ["pass fail", "TRUE False", "Yes NO", "1 0", "1.0 0.0", "○ ×", "〇 ✕", "⭕️ ❌", "合格 不合格", "ＰＡＳＳ ０"],
)
def test_the_usual_words_are_read(words):
    assert read("id,human\nr1,{}\nr2, {} \n".format(*words.split())) == {"r1": True, "r2": False}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
@pytest.mark.parametrize("words", [("○", "×"), ("合格", "不合格")], ids=["signs", "words"])
def test_any_usual_separator_and_encoding_will_do(separator, encoding, words):
    text = "Human ,ID\r\n{},r506176047e6679a7\r\n,\r\n,r3\r\n{},R0C1B52E88D3F94A6\r\n".format(*words)
    assert read(text.replace(",", separator), encoding) == {"r506176047e6679a7": True, "r0c1b52e88d3f94a6": False}


def test_a_title_above_the_header_and_a_second_header_are_passed_over():
    assert read("May's labels,\n,\nid,human\nr1,pass\nid,human\nr2,fail\nr1,yes\n") == {"r1": True, "r2": False}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,human,note\nr1,pass,"two\nlines"\n\nr2,maybe,\n', 'row 4: "maybe" is not a label'),
        ("id,human\nr1,pass\nr2,pass\nr1,fail\n", "row 4: the label of r1 conflicts with that in labels.csv, row 2"),
        ("id,human\n,pass\n", "row 2: the label has no id"),
        ("id,verdict\nr1,pass\n", '0 columns named "human"'),
        ("id,human,Human\nr1,pass,fail\n", '2 columns named "human"'),
        ("", "is empty"),
    ],
)
def test_a_bad_file_is_refused_with_the_row_that_a_spreadsheet_shows(text, message):
    Path("labels.csv").write_text(text)
    command = ["agreement", save("run.json", [case("q", result(1))]), "--labels", "labels.csv"]
    assert message in cli(*command, status=2).err
    assert re.search("行目|必要です", cli(*command, "--lang", "ja", status=2).err)


def test_downloads_that_were_joined_are_read_each_by_its_own_columns():
    joined = '\ufeff"id","human","note"\r\n"r1","pass",""\r\n\ufeff"human","id"\r\n"fail","r2"\r\n'
    assert read(joined) == {"r1": True, "r2": False}


def test_a_verdict_comes_before_a_skip_and_every_note_is_kept_as_it_was_typed():
    found = labels("id,human,note\nr1,skip,'- unsure\nr1,fail,rude\nr1,,rude\nr2,,''=x\nr3,スキップ,'tis\nr4,,\n")
    assert [each[:3] for each in found.values()] == [
        ("r1", "fail", "- unsure / rude"),
        ("r2", "", "'=x"),
        ("r3", "skip", "'tis"),
    ]
