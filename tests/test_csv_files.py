import pytest

from deepeval_ext.csv_files import read_csv

JAPANESE = ["返金には、どのくらいかかりますか？", "①商品到着後、14日以内です。"]
GERMAN = ["Wie lange dauert die Rückerstattung für Größe 42?", "14 Tage, für 5 € Gebühr"]


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        (tmp_path / "rows.csv").write_bytes(text.encode(encoding))
        return read_csv(tmp_path / "rows.csv")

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
        ("\n", "utf-8", "is empty"),
        ("", "utf-8", "is empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_an_error_that_names_the_cause(read, text, encoding, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, encoding)
