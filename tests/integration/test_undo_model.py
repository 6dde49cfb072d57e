"""Random cells over a database, a mapped file and plain files, with failures and rollbacks, against a model."""

import ast
import contextlib
import copy
import os
import random
import sqlite3
import tempfile
from dataclasses import dataclass, field

import pytest

from executioner.client import WorkspaceSpec, connect
from tests.support.server import serve
from tests.support.workspaces import value

pytestmark = pytest.mark.linux
SEED = int(os.environ.get("FUZZ_SEED", "1"))
CELLS = 25 if "FUZZ_ROUNDS" not in os.environ else 1000
PAGES, PAGE = 3, 4096
SETUP = f"""
import numpy, os, shutil, sqlite3
def open_database():
    db = sqlite3.connect('d/db', isolation_level=None)
    db.executescript(f'pragma journal_mode={{mode}}; pragma synchronous=off; create table if not exists t(x, filler)')
    return db
os.mkdir('d')
db = open_database()
mapped = numpy.memmap('d/mapped', 'u1', 'w+', shape={PAGES * PAGE})
log = open('d/log', 'wb', buffering=0)
"""
SEEN_INSIDE = f"[x for x, in db.execute('select x from t order by x')], mapped[::{PAGE}].tolist(), log.tell()"
# These leave a state that the model does not describe, so a rollback always follows.
WRECKS = [
    "shutil.rmtree('d')",
    "os.rename('d', 'moved')",
    "db.close()",
    "os.remove('d/db')",
    "for name in os.listdir('d'): open(f'd/{name}', 'w').close()",
    "for name in os.listdir('d'): shutil.copy(f'd/{name}', 'new'); os.replace('new', f'd/{name}')",
    "os.rename('d/log', 'new'); os.rename('d/mapped', 'd/log'); os.rename('new', 'd/mapped')",
    "os.remove('d/log'); os.link('d/mapped', 'd/log')",
]


@dataclass
class Model:
    committed: list = field(default_factory=list)
    pending: list | None = None  # The rows as an open transaction sees them.
    mapped: list = field(default_factory=lambda: [0] * PAGES)
    log: bytes = b""
    files: dict = field(default_factory=dict)  # The names of one file have the same bytearray.

    @property
    def rows(self):
        return self.committed if self.pending is None else self.pending

    def contents(self):
        mapped = b"".join(bytes([each]).ljust(PAGE, b"\0") for each in self.mapped)
        return {"d/mapped": mapped, "d/log": self.log} | {name: bytes(data) for name, data in self.files.items()}

    def change(self, draw):
        """Changes the model at random, and returns the code that does the same."""
        return draw.choice([self._change_database, self._change_database, self._change_mapped, self._change_files])(
            draw
        )

    def _change_database(self, draw):
        match draw.choice(["insert", "insert", "delete", "transaction", "tidy"]):
            case "delete" if self.rows:
                return f"db.execute('delete from t where x = {self.rows.pop(draw.randrange(len(self.rows)))}')"
            case "transaction" if self.pending is None:
                self.pending = list(self.committed)
                return "db.execute('begin')"
            case "transaction":
                self.committed, self.pending = self.pending, None
                return "db.execute('commit')"
            case "tidy" if self.pending is None:
                tidy = ["db.execute('vacuum')", "db.execute('pragma wal_checkpoint(truncate)').fetchall()"]
                return draw.choice([*tidy, "db.close(); db = open_database()"])
        self.rows.append(row := max(self.rows, default=0) + 1)
        return f"db.execute('insert into t values ({row}, zeroblob({draw.choice([1, 9000])}))')"

    def _change_mapped(self, draw):
        page = draw.randrange(PAGES)
        self.mapped[page] = byte = (self.mapped[page] + draw.randrange(1, 256)) % 256
        write = f"[{page * PAGE}] = {byte}"
        briefly = f"other = numpy.memmap('d/mapped', 'u1', 'r+'); other.sum(); other{write}; del other"
        return draw.choice([f"mapped{write}", f"mapped{write}", f"mapped{write}; mapped.flush()", briefly])

    def _change_files(self, draw):
        name, other, data = *draw.sample("abc", 2), draw.randbytes(2)
        match draw.choice(["write", "log", "remove", "rename", "link"]):
            case "log":
                self.log += data
                return f"log.write({data})"
            case "remove" if name in self.files:
                del self.files[name]
                return f"os.remove('{name}')"
            case "rename" if name in self.files and self.files[name] is not self.files.get(other):
                self.files[other] = self.files.pop(name)
                return f"os.replace('{name}', '{other}')"
            case "link" if name in self.files and other not in self.files:
                self.files[other] = self.files[name]
                return f"os.link('{name}', '{other}')"
        self.files.setdefault(name, bytearray())[:] = data
        return f"open('{name}', 'wb').write({data})"


def check(workspace, model, history):
    """Python's view of the state, and that of a program which reads the files."""
    story = "\n---\n".join(history)
    assert ast.literal_eval(value(workspace, SEEN_INSIDE)) == (model.rows, model.mapped, len(model.log)), story
    found = {name: workspace.read(name) for name in workspace.files()}
    assert {name: data for name, data in found.items() if not name.startswith("d/db")} == model.contents(), story
    with tempfile.TemporaryDirectory() as folder:
        for name in {"db", "db-wal", "db-journal"}.intersection(name[2:] for name in found):
            with open(f"{folder}/{name}", "wb") as file:
                file.write(found[f"d/{name}"])
        with contextlib.closing(sqlite3.connect(f"{folder}/db")) as db:
            assert db.execute("pragma integrity_check").fetchall() == [("ok",)], story
            assert [x for (x,) in db.execute("select x from t order by x")] == model.committed, story


@pytest.fixture(scope="module")
def clients():
    """With the workspaces on the disk, and on tmpfs, where no write to a mapped page need move a file's time."""
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory,
        serve() as one,
        serve(env={"TMPDIR": in_memory}) as other,
        connect(one.target) as disk,
        connect(other.target) as tmpfs,
    ):
        yield {"disk": disk, "tmpfs": tmpfs}


@pytest.mark.parametrize(
    ("mode", "place"),
    [*((mode, "disk") for mode in ("delete", "truncate", "persist", "memory", "wal", "off")), ("wal", "tmpfs")],
)
def test_the_workspace_follows_the_model(clients, mode, place):
    draw, model, history = random.Random(f"{SEED} {mode} {place}"), Model(), []
    with clients[place].open_workspace(WorkspaceSpec(atomic=True)) as workspace:
        value(workspace, f"mode = {mode!r}{SETUP}")
        checkpoints = {workspace.checkpoint(): copy.deepcopy(model)}
        for _ in range(CELLS):
            changed = copy.deepcopy(model)
            history.append(code := "\n".join(changed.change(draw) for _ in range(draw.randint(1, 4))))
            fate = draw.choices(["succeeds", "fails", "is rolled back by hand"], [5, 4, 1])[0]
            if fate == "succeeds":
                cell, before, after = workspace.execute(code), model.contents(), changed.contents()
                assert cell.error is None, history
                assert {name for name in after if before.get(name) != after[name]} <= set(cell.changed_files), history
                assert ("d/mapped" in cell.changed_files) <= ("mapped" in code), history
                assert {name for name in cell.deleted_files if not name.startswith("d/db")} == set(before) - set(after)
                model = changed
            elif fate == "fails":
                history[-1] += f"\n{draw.choice([*WRECKS, 'pass', 'pass'])}\n{draw.choice(['1 / 0', 'os._exit(1)'])}"
                assert workspace.execute(history[-1]).rolled_back, history
            else:
                number = draw.choice(list(checkpoints))
                history[-1] += f"\n{draw.choice(WRECKS)}\n# and back to checkpoint {number}"
                value(workspace, history[-1])
                assert workspace.rollback(number) == []
                model = copy.deepcopy(checkpoints[number])
            if len(checkpoints) < 4 and draw.random() < 0.15:
                checkpoints[number := workspace.checkpoint()] = copy.deepcopy(model)
                history.append(f"# checkpoint {number}")
            if fate != "succeeds" or draw.random() < 0.3:
                check(workspace, model, history)
        check(workspace, model, history)
