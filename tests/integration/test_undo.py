"""A rollback gives exactly the checkpoint's state, or says what it could not restore."""

import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from executioner.client import WorkspaceSpec, connect
from executioner.errors import SessionLostError
from tests.support.processes import wait_until, wait_until_gone
from tests.support.sandboxes import HOSTS, OTHER_LISTENER, client_of
from tests.support.server import serve
from tests.support.workspaces import value

pytestmark = pytest.mark.linux
MIB = 1 << 20
IMPORTS = "import fcntl, mmap, numpy, os, select, shutil, socket, sqlite3, subprocess, sys, tempfile, time\n"
# Root could ignore the modes of files.
AS_ANY_USER = (
    ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.name == "posix" and not os.getuid() else []
)
TREE = """
def tree():
    paths = sorted(os.path.join(above, name) for above, *names in os.walk('.') for name in sum(names, []))
    inodes = [os.lstat(path).st_ino for path in paths]
    return [
        (path, oct(facts.st_mode), facts.st_mtime_ns, facts.st_nlink, inodes.index(facts.st_ino))
        for path, facts in zip(paths, map(os.lstat, paths))
    ]
"""
# For each: what the checkpoint has, what the failed cell does, and then what the next cell does and gets.
CASES = {
    "a database in WAL mode": (
        "db = sqlite3.connect('db', isolation_level=None)\n"
        "db.executescript('pragma journal_mode=wal; create table t(x)')\n"
        "---\ndb.execute('insert into t values (1)')\n---\ndb.execute('insert into t values (2)')",
        "db.execute('insert into t values (3)')",
        "db.execute('insert into t values (4)'); sqlite3.connect('db').execute('select * from t').fetchall()",
        [(1,), (2,), (4,)],
    ),
    "a database that is deleted while it is open": (
        "db = sqlite3.connect('db', isolation_level=None); db.execute('create table t(x)')",
        "db.execute('insert into t values (1)'); os.remove('db')",
        "db.execute('insert into t values (2)'); sqlite3.connect('db').execute('select * from t').fetchall()",
        [(2,)],
    ),
    "a transaction, with its lock": (
        "db = sqlite3.connect('db', isolation_level=None); db.executescript('create table t(x); begin immediate')\n"
        "other = [sys.executable, '-Sc', 'import sqlite3; sqlite3.connect(\"db\", 0).execute(\"begin immediate\")']",
        "db.execute('insert into t values (1)'); db.commit(); db.close()",
        "locked = subprocess.run(other, stderr=-1).stderr; db.commit()\n"
        "b'is locked' in locked, subprocess.run(other).returncode, db.execute('select * from t').fetchall()",
        (True, 0, []),
    ),
    "a lock on a whole file": (
        "held = open('lock', 'w'); fcntl.flock(held, fcntl.LOCK_EX); take = ['flock', '-n', 'lock', 'true']",
        "held.close(); assert not subprocess.run(take).returncode",
        "first = subprocess.run(take).returncode; held.close(); first, subprocess.run(take).returncode",
        (1, 0),
    ),
    "an open file that is replaced": (
        "log = open('log', 'wb', buffering=0); log.write(b'a')",
        "log.write(b'b'); open('new', 'w').write('new'); os.replace('new', 'log')",
        "log.write(b'c'); open('log').read(), os.listdir()",
        ("ac", ["log"]),
    ),
    "two open files that change places": (
        "a, b = (open(name, 'wb', buffering=0) for name in 'ab')",
        "os.rename('a', 'c'); os.rename('b', 'a'); os.rename('c', 'b')",
        "a.write(b'1'); b.write(b'2'); open('a').read(), open('b').read()",
        ("1", "2"),
    ),
    "a mapped file that is deleted, with its folder": (
        "os.mkdir('d'); m = numpy.memmap('d/m', 'u1', 'w+', shape=3); m[0] = 1\n---\nm[0] = 2",
        "m[1] = 9; shutil.rmtree('d')",
        "m[2] = 3\n---\nm[1] = 8; 1 / 0\n---\nm.tolist(), open('d/m', 'rb').read()",
        ([2, 0, 3], b"\2\0\3"),
    ),
    "a mapping whose changes are private, and whose file is overwritten": (
        "numpy.save('m', [1, 2]); m = numpy.load('m.npy', mmap_mode='c'); m[0] = 5",
        "numpy.save('m', [7, 8])",
        "m.tolist(), numpy.load('m.npy').tolist()",
        ([5, 2], [1, 2]),
    ),
    "what a buffer holds": (
        "log = open('log', 'a'); log.write('a')",
        "log.write('b'); log.close()",
        "before = open('log').read(); log.close(); before, open('log').read()",
        ("", "a"),
    ),
    "hard links": (
        "open('a', 'w').write('1'); os.link('a', 'b'); os.link('a', 'c'); open('d', 'w').write('1'); then = tree()",
        "os.remove('a'); os.remove('b'); os.remove('d'); os.link('c', 'd'); open('c', 'w').write('2')",
        "now = tree(); open('b', 'a').write('+'); now == then, [open(name).read() for name in 'abcd']",
        (True, ["1+", "1+", "1+", "1"]),
    ),
    "a file that is open under a name that it no longer has": (
        "log = open('a', 'wb', buffering=0); os.link('a', 'b'); os.remove('a')",
        "log.write(b'1'); os.remove('b')",
        "log.write(b'2'); open('b').read()",
        "2",
    ),
    "duplicated descriptors": (
        "one = os.open('log', os.O_WRONLY | os.O_CREAT); two = os.dup(one); os.write(one, b'a')",
        "os.write(two, b'failed')",
        "os.write(one, b'b'); os.write(two, b'c'); open('log').read()",
        "abc",
    ),
    "standard output that goes to a file": (
        "kept = os.dup(1); os.dup2(os.open('log', os.O_WRONLY | os.O_CREAT), 1); print('a')",
        "print('failed')",
        "print('b'); os.dup2(kept, 1); print('c'); open('log').read()",
        "a\nb\n",
    ),
    "modes, times and kinds": (
        "os.makedirs('d/e'); open('d/f', 'w'); os.symlink('f', 'd/l'); os.mkfifo('p'); open('s', 'w').write('s')\n"
        "os.chmod('s', 0); os.chmod('d/f', 0o444); os.chmod('d/e', 0); os.chmod('d', 0o555); then = tree()",
        "os.chmod('d', 0o700); os.chmod('d/e', 0o700); shutil.rmtree('d')\n"
        "os.remove('p'); os.remove('s'); os.mkdir('s')",
        "now = tree(); os.chmod('s', 0o600); now == then, then[0][:2], open('s').read()",
        (True, ("./d", "0o40555"), "s"),
    ),
    "a folder that may not be written to, and is left alone": (
        "os.mkdir('d'); open('d/f', 'w').write('1'); os.chmod('d', 0o555)",
        "open('d/f', 'w').write('2')",
        "oct(os.stat('d').st_mode), open('d/f').read()",
        ("0o40555", "1"),
    ),
    "an open folder": (
        "os.mkdir('d'); folder = os.open('d', os.O_RDONLY)",
        "os.rmdir('d')",
        "os.mkdir('e', dir_fd=folder); os.listdir('d')",
        ["e"],
    ),
    "shared memory without a file": (
        "m = mmap.mmap(-1, 3); m[0] = 1",
        "m[1] = 9",
        "if not (pid := os.fork()): m[2] = 3; os._exit(0)\nos.waitpid(pid, 0); m[:]",
        b"\1\0\3",
    ),
    "a file without a name, also mapped": (
        "file = tempfile.TemporaryFile(buffering=0); file.write(b'ab'); m = mmap.mmap(file.fileno(), 2)",
        "m[0] = 0; file.write(b'failed')",
        "file.write(b'c'); m[1:] = b'B'; os.pread(file.fileno(), 9, 0)",
        b"aBc",
    ),
    "a file that has lost its name in an earlier cell": (
        "file = open('f', 'w+b', buffering=0)\n---\ncheckpoint\n---\nfile.write(b'a'); os.remove('f')",
        "file.write(b'failed')",
        "os.pread(file.fileno(), 9, 0), os.listdir()",
        (b"a", []),
    ),
    "pipes, socket pairs and events": (
        "r, w = os.pipe(); os.write(w, b'a'); one, two = socket.socketpair(); one.send(b'b')\n"
        "event = os.eventfd(3); poller = select.epoll(); poller.register(event, select.EPOLLIN)",
        "os.read(r, 1); two.recv(1); two.send(b'failed'); os.eventfd_read(event); poller.unregister(event)",
        "os.write(w, b'A'); one.send(b'B'); two.send(b'c')\n"
        "os.read(r, 9), two.recv(9), one.recv(9), poller.poll(0) == [(event, 1)], os.eventfd_read(event)",
        (b"aA", b"bB", b"c", True, 3),
    ),
    "a child that has ended, and what it has printed": (
        "child = subprocess.Popen('echo a; exit 3', shell=True, stdout=-1); os.waitid(os.P_PID, child.pid, 0x1000004)",
        "child.communicate()",
        "child.communicate()[0], child.returncode",
        (b"a\n", 3),
    ),
}


@pytest.fixture(scope="module")
def py():
    with serve(launcher=AS_ANY_USER) as server, connect(server.target) as client:
        yield client


@pytest.mark.parametrize("case", CASES)
def test_a_failed_cell_leaves_no_trace(py, case):
    before, failing, after, expected = CASES[case]
    with py.open_workspace(WorkspaceSpec(atomic=True)) as workspace:
        for code in (IMPORTS + TREE + before).split("\n---\n"):
            workspace.checkpoint() if code == "checkpoint" else value(workspace, code)
        for _ in range(2):  # The second time, the interpreter is one that has been restored.
            cell = workspace.execute(f"{failing}\nraise KeyError")
            assert (cell.error.type, cell.rolled_back, cell.not_restored) == ("KeyError", True, []), cell.error
        *others, last = after.split("\n---\n")
        for code in others:
            workspace.execute(code)
        assert value(workspace, last) == repr(expected)


@pytest.mark.parametrize("is_atomic", [False, True])
def test_a_write_to_a_mapped_page_is_a_change_and_nothing_else_is(py, is_atomic):
    with py.open_workspace(WorkspaceSpec(atomic=is_atomic)) as workspace:
        value(workspace, f"{IMPORTS}m = numpy.memmap('m', 'u1', 'w+', shape=2); m[0] = 1; log = open('log', 'w')")
        value(workspace, "open('closed', 'w'); os.chmod('closed', 0)")
        cells = ["m[0] = 2", "int(m[0])", "m[0] = 3; del m", "log.close()", "pass"]
        assert [workspace.execute(code).changed_files for code in cells] == [["m"], [], ["m"], [], []]


def test_what_cannot_be_restored_is_named_and_not_claimed(py):
    with (
        socket.create_server(("127.0.0.1", 0)) as service,
        py.open_workspace(WorkspaceSpec(atomic=True, network=True)) as workspace,
    ):
        port = service.getsockname()[1]
        setup = f"xs = [1]; link = socket.create_connection(('127.0.0.1', {port}))\n"
        setup += "child = subprocess.Popen(['sleep', '99'])"
        pid = value(workspace, f"{IMPORTS}{setup}\nchild.pid")
        lost = [f"the process {pid} (sleep)", f"the connection to 127.0.0.1:{port}"]
        start = workspace.checkpoint()
        cell = workspace.execute("xs.append(2); link.send(b'a'); 1 / 0")
        assert (cell.rolled_back, cell.variables_lost, cell.not_restored) == (False, False, lost)
        with service.accept()[0] as peer:
            assert peer.makefile("rb").read() == b"a"  # It has ended: no checkpoint keeps it open.
        assert value(workspace, "xs, child.wait()") == "([1], -9)"
        cell = workspace.execute("link.recv(1)")
        assert (cell.error.type, cell.rolled_back, cell.not_restored) == ("ConnectionResetError", True, [])
        assert workspace.rollback(start) == lost


def test_a_checkpoint_that_its_caller_never_got_is_not_rolled_back_to(py):
    def interrupt():
        wait_until((folder / "forking").exists, "the fork has begun")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with py.open_workspace() as workspace:
        folder = Path(eval(value(workspace, "import os, time; x = 1; os.getcwd()")))
        workspace.checkpoint()
        hold_up = "def hold_up():\n open('forking', 'w')\n while not os.path.exists('go'): time.sleep(0.01)\n"
        value(workspace, f"{hold_up}x = 2; os.register_at_fork(before=hold_up)")
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            workspace.checkpoint()
        signal.signal(signal.SIGINT, handler)
        (folder / "go").touch()
        workspace.rollback()
        assert value(workspace, "x") == "1"


WRITER = """
import itertools, os
for turn in itertools.count():
    for number in range(40):
        os.pwrite(file := os.open(f'{number:02}', os.O_WRONLY | os.O_CREAT), turn.to_bytes(8) * 4096, 0)
        os.close(file)
"""


def test_a_checkpoint_has_the_files_of_one_moment_though_a_process_writes_them(py):
    start = "writer = subprocess.Popen([sys.executable, '-Sc', code]); paused = subprocess.Popen(['sleep', '99'])\n"
    start += "paused.send_signal(19)\nwhile not (os.path.exists('39') and os.path.getsize('39')): time.sleep(0.01)"
    turns = "[int.from_bytes(open(f'{number:02}', 'rb').read(8)) for number in range(40)]"
    with py.open_workspace() as workspace:
        value(workspace, f"{IMPORTS}code = {WRITER!r}\n{start}")
        checkpoints = [workspace.checkpoint() for _ in range(3)]
        states = "[open(f'/proc/{each.pid}/stat').read().split()[2] == 'T' for each in (writer, paused)]"
        assert value(workspace, states) == "[False, True]"
        for each in checkpoints:
            workspace.rollback(each)
            found = eval(value(workspace, turns))
            assert (found, found[0] - found[-1] <= 1) == (sorted(found, reverse=True), True)


def test_a_kill_between_cells_costs_an_atomic_workspace_no_variable(py):
    with py.open_workspace(WorkspaceSpec(atomic=True, cpu_limit=1.5)) as workspace:
        busy = "subprocess.Popen('until [ -e go ]; do sleep 0.05; done; while :; do :; done', shell=True)"
        pid = int(value(workspace, f"import os, subprocess; x = 1; {busy}; os.getpid()"))
        workspace.write("go", b"")
        wait_until_gone([pid])
        cell = workspace.execute("x = 2")
        assert (type(cell.error), cell.variables_lost) == (SessionLostError, False)
        assert ("CPU time" in str(cell.error), cell.not_restored[0].endswith("(sh)")) == (True, True)
        assert value(workspace, "x, os.listdir()") == "(1, ['go'])"


def test_a_deleted_file_that_a_checkpoint_keeps_cannot_grow_past_the_limit(py):
    with py.open_workspace(WorkspaceSpec(atomic=True, disk_limit=8 * MIB)) as workspace:
        value(workspace, "import os, time; files = [open(name, 'wb') for name in 'abc']")
        fill = "for file in files: os.remove(file.name); file.write(bytes(5 << 20)); file.close()\ntime.sleep(60)"
        assert workspace.execute(fill).error.limit == "disk"


def test_a_large_file_without_a_name_counts_once(py):
    with py.open_workspace(WorkspaceSpec(atomic=True, disk_limit=8 * MIB)) as workspace:
        value(workspace, "import tempfile, time; file = tempfile.TemporaryFile(); file.write(bytes(6 << 20))")
        assert value(workspace, "end = time.process_time() + 0.3\nwhile time.process_time() < end: pass\n1") == "1"


def test_undone_cells_leave_no_descriptor_and_no_mapping(py):
    count = "len(os.listdir('/proc/self/fd')), open('/proc/self/maps').read().count('/memfd:')"
    with py.open_workspace(WorkspaceSpec(atomic=True)) as workspace:
        value(workspace, "import asyncio, gc, os; gc.disable(); log = open('log', 'w'); await asyncio.sleep(0)")
        counts = []
        for _ in range(3):
            assert all(workspace.execute("1 / 0").rolled_back for _ in range(4))
            counts.append(value(workspace, count))
        assert counts == counts[:1] * 3


@pytest.mark.parametrize("host", ["no namespaces", "as 5.13, no namespaces", "no Landlock", "another listener"])
def test_undo_works_in_each_kind_of_sandbox_or_says_what_that_hides(host):
    landlock, launcher = HOSTS.get(host, ("", OTHER_LISTENER))
    before, failing, after, expected = CASES["a database in WAL mode"]
    with client_of(landlock=landlock, launcher=launcher) as py:
        workspace = py.open_workspace(WorkspaceSpec(atomic=True, timeout=60))
        for code in f"{IMPORTS}import asyncio; await asyncio.sleep(0); m = mmap.mmap(-1, 1)\n{before}".split("\n---\n"):
            value(workspace, code)
        cells = [workspace.execute("m[0] = 1; 1 / 0")]
        assert value(workspace, "m[0]") == "0"
        cells.append(workspace.execute(f"{failing}; os.remove('db'); 1 / 0"))
        hidden = ["any shared memory and file locks, which this host's sandbox hides"] * (host not in HOSTS)
        assert [each.not_restored for each in cells] == [[], hidden]
        assert value(workspace, f"await asyncio.to_thread(time.sleep, 0.05)\n{after}") == repr(expected)
