import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deepeval_ext.csv_files import read_csv

JAPANESE = ["返金には、どのくらいかかりますか？", "①商品到着後、14日以内です。"]
GERMAN = ["Wie lange dauert die Rückerstattung für Größe 42?", "14 Tage, für 5 € Gebühr"]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", is_header=any):
        (tmp_path / "rows.csv").write_bytes(text.encode(encoding))
        header, rows = read_csv(tmp_path / "rows.csv", is_header)
        return header, list(rows.values())

    return write_and_read


@pytest.mark.parametrize(
    ("encoding", "separator", "row"),
    [
        ("utf-8", ",", ["±½ °C ×÷§¶", "0150"]),
        ("utf-8-sig", ",", JAPANESE),
        ("cp932", ",", JAPANESE),
        ("utf-16", "\t", JAPANESE),
        ("cp1252", ";", GERMAN),
    ],
)
def test_file_is_read_as_excel_saved_it(read, encoding, separator, row):
    text = f"question{separator}answer\r\n{separator.join(row)}\r\n"
    assert read(text, encoding) == (["question", "answer"], [row])


@pytest.mark.parametrize(
    "text",
    [
        'FAQ; December, "draft" 2\n\na,b\n"1, 2",x\n',
        "Title;;\r\na;b\r\n1, 2;x\r\n",
        "sep=|\na|b\n1, 2|x\n",
        'a, b\n"1, 2",  x\n',
        'a,b\r\n"1, 2", x\r\n',
        'a,"b" \n "1, 2" , "x" \n',
    ],
)
def test_a_title_and_padding_change_nothing(read, text):
    assert read(text, is_header=lambda cells: "a" in cells) == (["a", "b"], [["1, 2", "x"]])


@given(st.lists(st.lists(st.text(' ",\r\nあ', max_size=6), min_size=2, max_size=2), max_size=4))
@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
def test_what_a_program_wrote_comes_back_with_its_spaces_and_quotes(read, cells):
    rows = [["x", "y", "z"], *(["x", *row] for row in cells)]
    csv.writer(text := io.StringIO(newline="")).writerows([["a", "b", "c"], *rows])
    assert read(text.getvalue())[1] == rows


def test_blank_rows_go_and_the_others_fit_the_header(read):
    long = "x" * 200_000
    text = f'\na,b\n,\n1\n2,"two\r\n""lines""",,\n\n3,{long}'
    assert read(text) == (["a", "b"], [["1", ""], ["2", 'two\r\n"lines"'], ["3", long]])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ('a,b\n"1\n1",2\nYes, please,3\n', "utf-8", "line 4: the row has 3 cells"),
        ('a,b\n1,"2\n3,4\n', "utf-8", "line 2: .*Close each quoted cell"),
        ("a,b\n1,£5\n", "cp1252", "CSV UTF-8"),  # which is ｣5 in Shift_JIS
        ('sep=,\na,b\n1,"2" 3\n', "utf-8", "line 3: .*Close each quoted cell"),
        ("\n", "utf-8", "is empty"),
        ("", "utf-8", "is empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_an_error_that_names_the_cause(read, text, encoding, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, encoding)
