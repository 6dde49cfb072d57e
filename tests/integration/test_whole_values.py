"""What the Python client and the command line send and receive keeps its meaning."""

import collections
import json
import sys

import pandas as pd
import pytest
import scipy.sparse

import executioner.client
from executioner.client import Snippet
from executioner.errors import ConversionError
from tests.support import cli

SETUP = """
import pandas as pd, scipy.sparse
def kind(value): return type(value).__name__
def same(value): return value
"""
STATUSES = 'pd.DataFrame.from_dict({404: [3], 500: [1]}, orient="index", columns=["n"])'


@pytest.fixture(scope="module")
def session(server):
    with executioner.client.connect(server.target) as client, client.open_session(SETUP) as opened:
        yield opened


def test_a_sparse_matrix_arrives_as_the_matrix_both_ways(session):
    matrix = scipy.sparse.coo_matrix([[0, 4], [0, 0]])
    assert session.function("kind")(matrix) == "coo_matrix"
    came = session.function("same")([matrix])[0]
    assert (type(came), came.toarray().tolist()) == (scipy.sparse.coo_matrix, [[0, 4], [0, 0]])


def test_a_client_without_scipy_gets_the_parts_and_they_go_back_as_the_matrix(session, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    parts = session.eval("scipy.sparse.csc_array([[0, 4]])")
    assert (parts["data"].tolist(), session.function("kind")(parts)) == ([4], "csc_array")


def test_a_series_and_a_named_tuple_arrive_as_such(session):
    assert session.eval(Snippet("s[404]", inputs={"s": pd.Series({404: 3})})) == 3
    row = collections.namedtuple("Row", "name count")("a", 2)
    assert session.eval(Snippet("row.count", inputs={"row": row})) == 2
    assert session.function("same")(row)._asdict() == {"name": "a", "count": 2}


def test_a_frame_keeps_its_integer_labels_and_its_dtypes_are_names(session):
    assert session.eval(STATUSES).n.to_dict() == {404: 3, 500: 1}
    assert session.eval(f"{STATUSES}.dtypes").to_dict() == {"n": "int64"}


def test_a_quantity_is_refused_at_every_call_until_the_code_accepts_the_loss(session):
    session.run("import astropy.units as u, executioner, warnings\nwarnings.simplefilter('ignore')")
    for _ in range(2):
        with pytest.raises(ConversionError, match=r"result: a Quantity .* without its unit"):
            session.eval("[1.5, 2.0] * u.km")
    session.run("warnings.simplefilter('ignore', executioner.LostStateWarning)")
    assert session.eval("[1.5, 2.0] * u.km").tolist() == [1.5, 2.0]


def test_the_command_writes_labels_zones_and_matrices_and_reads_them_back(server, tmp_path):
    def run(code, *words):
        done = cli.executioner("run", "--connect", server.target, "--json", "-c", code, *words, cwd=tmp_path)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)["outputs"]

    code = f"""
import datetime, zoneinfo, pandas as pd, scipy.sparse
frame = {STATUSES}
both = [scipy.sparse.csc_matrix([[0, 4]]), datetime.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))]
"""  # noqa: E501
    shown = run(code, "-o", "frame", "-o", "frame=a.csv", "-o", "frame=a.parquet", "-o", "both=both.json")
    assert shown == {"frame": {"$table": {"n": [3, 1], "index": [404, 500]}}}
    assert (tmp_path / "a.csv").read_text() == "n,index\n3,404\n1,500\n"
    code = "seen = [int(frame.n[500]), type(both[0]).__name__, both[1].tzinfo.key, both[1].fold]"
    shown = run(code, "-i", "frame=@a.parquet", "-i", "both=@both.json", "-o", "seen")
    assert shown == {"seen": [1, "csc_matrix", "Europe/Paris", 1]}
