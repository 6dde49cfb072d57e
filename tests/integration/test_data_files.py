"""Data files and scripts as people really save them."""

import csv
import io
import shlex

import pandas as pd
import pyarrow as pa
import pytest

from executioner.cli import inputs, outputs
from executioner.cli.parser import parser
from executioner.errors import InvalidRequestError
from tests.support.cli import executioner

CLEAN = 'city,code,count,price,open\nZürich,007,1200,1234.5,true\n"Lyon, FR",NA,,0.25,false\n'
COLUMNS = {
    "city": ["Zürich", "Lyon, FR"],
    "code": ["007", "NA"],
    "count": [1200, None],
    "price": [1234.5, 0.25],
    "open": [True, False],
}
GERMAN = "city;code;count;price;open\nZürich;007;1.200;1.234,5;TRUE\nLyon, FR;NA;;0,25;FALSE\n"
SAME = {
    "clean": CLEAN.encode(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN.rstrip().encode(),
    "decimal commas": GERMAN.encode(),
    "Excel's hint": f"sep=;\r\n{GERMAN}".encode(),
    "tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n")).encode(),
    "a title": f"Sales report\n\n{CLEAN}".encode(),
    "padded titles": f'"Sales, 2024",,,,\nDraft,,,,\n,,,,\n{CLEAN}'.encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "spaces after the delimiter": GERMAN.replace(";", "; ").encode(),
    "N/A": CLEAN.replace("NA,,", "NA,N/A,").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, flags="", name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        value = inputs.read(parser().read(["run", "-i", f"x=@{tmp_path / name}", *shlex.split(flags)]))["x"]
        return value.table.to_pydict() if name.endswith(".csv") else value

    return read


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_csv_file_gives_what_the_clean_one_gives(read, content, capsys):
    assert repr(read(content)) == repr(COLUMNS)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("cells", [["1", "#DIV/0!", "3"], ["$1", "$2.50", "$-3"], ["(3.25)", "1", "(2)"], ["5%"]])
def test_numbers_that_stay_text_get_a_note(read, capsys, cells):
    content = "a,day\n" + "".join(f"{each},2025-01-31\n" for each in cells)
    assert read(content)["a"] == cells
    (note,) = capsys.readouterr().err.splitlines()
    assert f"the column 'a' is text, since {next(each for each in cells if not each.isdigit())!r}" in note


@pytest.mark.parametrize(
    ("content", "cause", "flags", "expected"),
    [
        ("a\né\n".encode("cp1252"), "line 2 has the byte 0xe9", "--encoding cp1252", {"a": ["é"]}),
        ("a;b\n1.234;x\n", "'1.234' in the column 'a'", "--decimal ,", {"a": [1234], "b": ["x"]}),
        ('a,b\n"1,234",x\n', "'1,234' in the column 'a'", "--decimal .", {"a": [1234], "b": ["x"]}),
        ("a,b;c\nx,y;z\n", "both ',' and ';'", "--delimiter ';'", {"a,b": ["x,y"], "c": ["z"]}),
        ("a\n1,5\n2,5\n", "only numbers", "--delimiter ';'", {"a": [1.5, 2.5]}),
        ("1,2\n3,4\n", "only numbers", "--header-line 0", {"0": [1, 3], "1": [2, 4]}),
        ("By,me\na,b,c\n1,2,3\n", "line 1 .* may be a title", "--header-line 2", {"a": [1], "b": [2], "c": [3]}),
        ("Report\n\na\n1\n", "line 1 .* may be a title", "--header-line 3", {"a": [1]}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, cause, flags, expected):
    with pytest.raises(InvalidRequestError, match=f"{cause}.*{flags.split()[0]}"):
        read(content)
    assert read(content, flags) == expected


def test_what_a_number_would_spoil_stays_text(read):
    assert read(f"id,x\n{2**64},1.234\n") == {"id": [str(2**64)], "x": [1.234]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "", "no rows"),
        ("in.csv", "a,b\n1,2\n3,4\nTotal\n", r"line 4 \('Total'\) has 1 cells"),
        ("in.csv", 'a,b\n1,"x\n2,y\n', "never closed"),
        ("in.csv", "a,a\n1,2\n", "two columns are named 'a'"),
        ("in.parquet", "a,b", "no readable .parquet file"),
        ("in.arrow", "a,b", "no readable .arrow file"),
        ("in.xlsx", "", "must end in"),
    ],
)
def test_a_broken_file_names_the_cause(read, name, content, message):
    with pytest.raises(InvalidRequestError, match=message):
        read(content, name=name)


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        ("sales.csv", "use -i x=@sales.csv"),
        ("@sale.csv", "did you mean sales.csv"),
        ("True", "JSON has true"),
        ("{a:1}", "single quotes"),
    ],
)
def test_a_mistyped_input_gets_a_hint(tmp_path, monkeypatch, value, hint):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").touch()
    with pytest.raises(InvalidRequestError, match=hint):
        inputs.read(parser().read(["run", "-i", f"x={value}"]))


def test_tables_arrive_as_frames_and_go_to_every_kind_of_file(server, tmp_path):
    (tmp_path / "in.csv").write_text(GERMAN, "utf-8")
    (tmp_path / "it.py").write_bytes(
        "t = t.set_index('city')  # é\r\nrows = [{'a': 1.0}, {'b': 'x'}]\r\n".encode("utf-16")
    )
    run = ("run", "--connect", server.target)
    files = ("-o", "t=t.csv", "-o", "t=t.parquet", "-o", "t=t.arrow", "-o", "rows=rows.csv")
    assert executioner(*run, "it.py", "-i", "t=@in.csv", *files, cwd=tmp_path).stderr == b""
    assert (tmp_path / "t.csv").read_text("utf-8") == CLEAN.replace("true", "True").replace("false", "False")
    assert (tmp_path / "rows.csv").read_text() == "a,b\n1.0,\n,x\n"
    assert pd.read_parquet(tmp_path / "t.parquet").index.tolist() == COLUMNS["city"]
    assert pa.ipc.open_file(io.BytesIO((tmp_path / "t.arrow").read_bytes())).read_all().to_pydict() == COLUMNS
    both = ("-i", "a=@t.parquet", "-i", "b=@t.arrow", "-c", "print(a.equals(b), a.loc['Zürich', 'count'])")
    assert executioner(*run, *both, cwd=tmp_path).stdout == b"True 1200\n"


FORMULAS = ["=1+1", "+49 170 123", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1", "-", "'=1", "''@a"]
HARMLESS = ["a=1", "-5", "-1.5e-3", "-1,5", "-5%", "'-5", "'quoted'", "a\r=1", "a\n=1", 'a",=1']


def written(path, value, *, raw_cells=False):
    outputs.deliver([("y", path)], {"y": value}, as_json=False, raw_cells=raw_cells)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_text_that_a_spreadsheet_would_run_is_marked_and_reads_back(tmp_path, name, dtype):
    texts = FORMULAS + HARMLESS
    frame = pd.DataFrame({"=name": pd.Series(texts, dtype=dtype), "-1": -2.5})
    marked = [f"'{each}" for each in FORMULAS] + HARMLESS
    assert written(tmp_path / name, frame) == [["'=name", "-1"], *([each, "-2.5"] for each in marked)]
    back = inputs.read(parser().read(["run", "-i", f"x=@{tmp_path / name}"]))["x"].table
    assert back.to_pydict() == {"=name": texts, "-1": [-2.5] * len(texts)}
    assert written(tmp_path / name, frame, raw_cells=True) == [["=name", "-1"], *([each, "-2.5"] for each in texts)]


def test_the_labels_of_rows_are_marked_too(tmp_path):
    frame = pd.DataFrame({"n": [-1, None]}, pd.Index(["=a", None], name="@key"), dtype="Int64")
    assert written(tmp_path / "out.csv", frame) == [["'@key", "n"], ["'=a", "-1"], ["", ""]]


def test_raw_cells_is_for_writing_and_for_reading(server, tmp_path, read):
    run = ("run", "--connect", server.target, "-c", 'y = ["=1+1"]')
    executioner(*run, "-o", "y=marked.csv", cwd=tmp_path)
    executioner(*run, "-o", "y=raw.csv", "--raw-cells", cwd=tmp_path)
    assert (tmp_path / "raw.csv").read_text() == "value\n=1+1\n"
    assert (marked := (tmp_path / "marked.csv").read_text()) == "value\n'=1+1\n"
    assert (read(marked), read(marked, "--raw-cells")) == ({"value": ["=1+1"]}, {"value": ["'=1+1"]})
